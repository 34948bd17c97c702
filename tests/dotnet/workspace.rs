//! `mtp_client::Workspace`, as a program that uses the library meets it.

use mtp_client::{Client, Options, Run, RunRequest, Status};

use super::{MSTEST, mstest, project};

#[test]
#[ignore = "needs the .NET SDK"]
fn a_workspace_lists_and_runs_without_finding_its_projects_again() {
    let tests = "[TestMethod] public void Passes() {} \
        [TestMethod] public void Fails() => throw new Exception();";
    let project = project(&[("T.csproj", &MSTEST.with("")), ("C.cs", &mstest(tests))]);
    let mut options = Options::default();
    options.base_folder = Some(project.root.clone());
    options.cache_folder = Some(project.outside().join("cache"));
    let client = Client::new([&project.root]).options(options);

    let calls = async {
        let mut request = RunRequest::default();
        let mut build = Run::default();
        let workspace = client.build(&request, &mut build).await.unwrap();
        assert_eq!(build.problems, []);
        // From here on there is nothing to find.
        std::fs::remove_file(project.root.join("T.csproj")).unwrap();

        let mut listing = Run::default();
        workspace.list_tests(&request, &mut listing).await;
        assert_eq!(listing.listed.len(), 2, "{listing:?}");

        for (id, status) in
            [("T::N::C::Passes", Status::Passed), ("T::N::C::Fails", Status::Failed)]
        {
            request.selection.ids = [id.to_owned()].into();
            let mut run = Run::default();
            workspace.run_tests(&request, &mut run).await;
            assert_eq!((run.status(), run.tests.len()), (status, 1), "{run:?}");
        }

        let mut run = Run::default();
        client.run_tests(&request, &mut run).await;
        assert_eq!(run.status(), Status::Broken, "a client looks for its projects at each call");
    };
    testrig_process::block_on(calls).unwrap();
}
