//! The warnings and remarks of passes.

use std::sync::Arc;

use pyo3::prelude::*;
use rt_compiler::ir::{Diagnostic, Source};

use crate::errors::in_python;

/// The pass, whether it was `passed` or `missed`, the message, the nodes, and the drawn text.
type Remark = (&'static str, &'static str, String, Vec<&'static str>, String);

/// They are drawn only when Python asks, since a model may have thousands of remarks.
#[pyclass(frozen, module = "rtir._native")]
pub struct Notices {
    notices: rt_compiler::Notices,
    source: Option<Arc<Source>>,
}

impl Notices {
    pub fn new(notices: rt_compiler::Notices, source: Option<Arc<Source>>) -> Notices {
        Notices { notices, source }
    }

    fn draw(&self, diagnostic: &Diagnostic) -> String {
        let text = diagnostic.clone().worded(in_python).render(self.source.as_deref(), false);
        text.trim_end().to_owned()
    }
}

#[pymethods]
impl Notices {
    fn warnings(&self) -> Vec<String> {
        self.notices.warnings.iter().map(|warning| self.draw(warning)).collect()
    }

    fn remarks(&self) -> Vec<Remark> {
        let describe = |remark: &Diagnostic| {
            let kind = remark.code().trim_start_matches("remark::");
            let nodes = remark.labels().iter().flat_map(|label| label.location.node_names());
            let nodes = nodes.map(|name| name.as_str()).collect();
            (
                remark.pass().unwrap_or_default(),
                kind,
                remark.message().to_owned(),
                nodes,
                self.draw(remark),
            )
        };
        self.notices.remarks.iter().map(describe).collect()
    }
}
