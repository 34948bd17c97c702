//! Packages on disk, and the programs that use the disk.

use std::fs;
use std::path::Path;

use par_engine::{Program, RunOptions, Sources};
use tempfile::TempDir;

use super::{compile, evaluate, run};

const MANIFEST: (&str, &str) = ("Par.toml", "[package]\nname = \"demo\"\n");

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (file, text) in files {
        fs::create_dir_all(folder.path().join(file).parent().unwrap()).unwrap();
        fs::write(folder.path().join(file), text).unwrap();
    }
    folder
}

fn load(path: &Path) -> Result<Program, String> {
    let summary = |error: &par_engine::Diagnostic| {
        format!("{}\n  hint: {}\n", error.message, error.hint.as_ref().unwrap())
    };
    let program = Sources::load(path).and_then(|sources| Program::compile(&sources));
    program.map_err(|errors| errors.iter().map(summary).collect())
}

#[test]
fn each_mistake_has_a_message() {
    let main = |text| [MANIFEST, ("src/Main.par", text)];
    let with = |dependency| [("Par.toml", dependency), ("src/Main.par", "module Main")];
    let cases: &[&[(&str, &str)]] = &[
        &[],
        &[MANIFEST],
        &with("[package"),
        &with("[package]\ntitle = 1"),
        &with("package.name = 'a'\ndependencies.b = 1"),
        &with("package.name = 'a'\ndependencies.core = './b'"),
        &with("package.name = 'a'\ndependencies.b = './b'"),
        &with("package.name = 'a'\ndependencies.b = 'example.com/b'"),
        &with("package.name = 'a'\ndependencies.b = '$NO_SUCH_VARIABLE/b'"),
        &with("package.name = 'a'\ndependencies.b = '.'"),
        &main("def A = 1"),
        &main("module Other"),
        &[MANIFEST, ("src/Main.a.par", "export module Main"), ("src/Main.par", "module Main")],
        &main("module Main import @core/Lsit import Test import @web/Server import @core/Result"),
        &main("module Main import @basic/Time"),
        &main("module Main import @core/Nat import @core/Nat"),
        &main("module Main def A = 1 def B = Main.A"),
        &main("\u{feff}module Main"),
        &[MANIFEST, ("src/Test.par", "module Test import @core/Test")],
        &main("module Main import @core/Scan import @core/Nat import @core/Int as Nat def Nat = 1"),
        &main("module Main def A: Nat = 1"),
        &main("module Main import @core/Nat def A = Nat.Add(1, 1)"),
        &main("module Main type A = recursive/a either { .b self/a }"),
        &main("module Main import @core/Nat def A = Nat.FromString(\"1\") is .ok _"),
        &[
            MANIFEST,
            ("src/Main.par", "module Main import B def A = B.C"),
            ("src/B.par", "module B def C = 1"),
        ],
    ];
    let message = |files: &&[(&str, &str)]| {
        let folder = folder(files);
        let errors = load(folder.path()).unwrap_err();
        let real = fs::canonicalize(folder.path()).unwrap().display().to_string();
        errors.replace(real.trim_start_matches(r"\\?\"), "ROOT").replace('\\', "/")
    };
    insta::assert_snapshot!(cases.iter().map(message).collect::<String>());
}

#[test]
fn dependencies_are_found_by_path_and_in_the_dependencies_folder() {
    let root = folder(&[
        (
            "Par.toml",
            "package.name = 'a'\ndependencies = { near = './near', far = 'example.com/far' }",
        ),
        (
            "src/2026/my-app/main.par",
            "module Main import { @near/Text @far/Word } def Main = `${Text} ${Word}`",
        ),
        ("src/.#main.par", "an editor's lock"),
        ("near/Par.toml", "package.name = 'near'\ndependencies.same = 'example.com/far'"),
        (
            "near/src/Text.par",
            "export module Text import { @core/String @same/Word } export dec Text : String def Text = Word",
        ),
        ("dependencies/example.com/far/Par.toml", "package.name = 'far'"),
        (
            "dependencies/example.com/far/src/Word.par",
            "export module Word import @core/String export dec Word : String def Word = \"ha\"",
        ),
    ]);
    let program = load(&root.path().join("src/2026")).unwrap();
    assert_eq!(format!("{program:?}"), "[2026/my-app/main.Main]");
    assert_eq!(run(&program, &RunOptions::default()).0.unwrap(), "ha ha");
}

#[test]
fn a_file_is_utf_8_and_keeps_its_line_ends() {
    let text = "\u{feff}// é\r\ndef Main = `a\r\nb`\r\n";
    let file = tempfile::Builder::new().suffix(".par").tempfile().unwrap();
    fs::write(&file, text).unwrap();
    assert_eq!(run(&load(file.path()).unwrap(), &RunOptions::default()).0.unwrap(), "a\r\nb");
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&wide[..], b"// \xe9"] {
        fs::write(&file, bytes).unwrap();
        assert!(load(file.path()).unwrap_err().contains("UTF-8"));
    }
    fs::write(&file, vec![b' '; par_engine::limits::MAX_FILE_SIZE + 1]).unwrap();
    assert!(load(file.path()).unwrap_err().contains("larger than 4 MiB"));
}

#[test]
fn files_are_written_read_and_listed() {
    let root = folder(&[]);
    let text = r#"
        def Main: String = catch error => error in do {
          let root = Os.Path(ROOT)
          let try! = Os.CreateDir(root.append("b"))
          let file = root.append("b").append("c.txt")
          Os.CreateNewFile(file).try.write("one ").try.flush.try.close.try?
          Os.AppendToFile(file).try.write("two").try.close.try?
          Os.CreateOrReplaceFile(root.append("a")).try.close.try?
          let try reader = Os.OpenFile(file)
          let try content = String.ReadAll(reader)
          let try tree = Os.TraverseDir(root)
          let names: String = tree.begin.case {
            .end! => "",
            .file(path) rest => `${String.FromBytes(path.name)};${rest.loop}`,
            .dir(path, inside) rest => `${String.FromBytes(path.name)}(${inside.loop})${rest.loop}`,
          }
          let again = Os.CreateNewFile(file).case { .ok w => let _ = w.close in "made", .err _ => "there" }
        } in `${content} ${names} ${again}`"#;
    assert_eq!(
        evaluate(&text.replace("ROOT", &format!("{:?}", root.path()))),
        "one two a;b(c.txt;) there"
    );
}

#[cfg(unix)]
#[test]
fn files_are_moved_and_removed_and_a_link_is_not_followed() {
    let root = folder(&[("a", ""), ("kept", ""), ("d/e", "")]);
    std::os::unix::fs::symlink("kept", root.path().join("link")).unwrap();
    let text = r#"
        def Main: String = catch error => error in do {
          let root = Os.Path(ROOT)
          Os.MoveFile(root.append("a"), root.append("b")).try?
          Os.RemoveFile(root.append("link")).try?
          Os.MoveDir(root.append("d"), root.append("f")).try?
          Os.RemoveFile(root.append("f").append("e")).try?
          Os.RemoveDir(root.append("f")).try?
        } in "done""#;
    assert_eq!(evaluate(&text.replace("ROOT", &format!("{:?}", root.path()))), "done");
    let mut left: Vec<_> =
        fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["b", "kept"]);
}

#[test]
fn a_package_of_several_files_is_read_from_memory() {
    let sources = Sources::package(
        "demo",
        [
            ("Main.par", "module Main  import words/Word  def Main = `${Word} ${Other}`"),
            ("Main.more.par", "module Main  def Other = \"two\""),
            (
                "words/Word.par",
                "module Word  import @core/String  export dec Word : String  def Word = \"one\"",
            ),
        ],
    );
    let program = Program::compile(&sources).unwrap();
    assert_eq!(run(&program, &RunOptions::default()).0.unwrap(), "one two");
}

#[test]
fn the_standard_streams_belong_to_the_run() {
    let text = r#"def Main = do {
        let console = Console.Open
        console.prompt("name? ")[name].print(`#{name}`).prompt("")[nothing].close?
        let _ = Os.Stdout.write("raw").case { .ok w => w.close, .err e => .err e }
      } in `#{nothing} #{Time.Now.unixNanos > 0}`"#;
    let mut options = RunOptions::default();
    options.input = b"Par\r\n".to_vec();
    let (value, report) = run(&compile(text), &options);
    assert_eq!((&*value.unwrap(), &*report.output), (".err! .true!", "name? .ok \"Par\"\nraw"));
}
