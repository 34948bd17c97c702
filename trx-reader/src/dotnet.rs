//! What the readers of .NET's formats share, so that a test has one id in TRX, NUnit and xUnit.

use std::io::BufRead;

use testrig_model::text::non_blank;
use testrig_model::{Outcome, TestResult};

use crate::trx::{Names, assembly_name, framework_in};
use crate::xml::{self, Xml};

/// What the path of a test assembly says.
#[derive(Default)]
pub(crate) struct Assembly {
    pub(crate) name: String,
    pub(crate) framework: Option<String>,
}

impl Assembly {
    pub(crate) fn at(path: &str) -> Self {
        Self { name: assembly_name(path).into(), framework: framework_in(path).map(Into::into) }
    }

    /// A result in this assembly.
    pub(crate) fn result(&self, names: Names<'_>, outcome: Outcome) -> TestResult {
        let parts = [self.name.as_str(), names.namespace, names.class];
        let suite = parts.into_iter().filter(|part| !part.is_empty());
        let mut test = TestResult::new(suite, names.method, outcome);
        if !self.name.is_empty() {
            test.class_name = Some(test.suite[1..].join(".")).filter(|class| !class.is_empty());
        }
        test.case = Some(names.case).filter(|case| !case.is_empty());
        test.framework.clone_from(&self.framework);
        test
    }
}

/// The text of an NUnit or xUnit `failure` or `reason`.
#[derive(Default)]
pub(crate) struct Failure {
    pub(crate) message: Option<String>,
    pub(crate) stack_trace: Option<String>,
}

impl Failure {
    /// Reads the element that the cursor is in.
    pub(crate) fn read(xml: &mut Xml<impl BufRead>) -> xml::Result<Self> {
        let mut failure = Self::default();
        while let Some(child) = xml.child()? {
            match child.name() {
                "message" => failure.message = non_blank(&xml.text()?),
                "stack-trace" => failure.stack_trace = non_blank(&xml.text()?),
                _ => xml.skip()?,
            }
        }
        Ok(failure)
    }
}
