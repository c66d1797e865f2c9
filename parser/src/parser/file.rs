//! The top level of a file: aliases, ops and resources.

use rt_ir::Op;

use super::Parser;
use super::tokens::syntax_error;
use crate::lexer::Kind;

impl Parser<'_> {
    /// Reads the whole text. Gives the offset after which there are only resources.
    pub(super) fn file(&mut self) -> usize {
        let (body, mut code_end) = (self.module.body(), self.token.start);
        let scope = self.open_scope();
        while self.token.kind != Kind::End && !self.errors.is_fatal {
            let first = self.token;
            let result = match first.kind {
                Kind::HashName | Kind::BangName => self.alias_definition(),
                Kind::MetadataStart => self.resources(),
                Kind::RightBrace => {
                    Err(syntax_error("this `}` closes nothing", self.bump().location()))
                }
                _ => self.operation(body),
            };
            if let Err(error) = result {
                self.recover(error, first);
            }
            if first.kind != Kind::MetadataStart {
                code_end = self.previous_end;
            }
        }
        self.close_scope(scope);
        self.report_undefined_values(0);
        self.resolve_deferred_locations();
        self.choose_root();
        code_end
    }

    /// A file that holds one module is that module; any other is wrapped in one.
    fn choose_root(&mut self) {
        let (wrapper, module) = (self.module.root(), &mut self.module);
        let is_whole_module = |&op: &Op| {
            module.op_name(op) == module.op_name(wrapper)
                && module.next_op(op).is_none()
                && matches!(module.regions(op), [region] if module.blocks(*region).len() == 1)
        };
        let first = module.ops(module.body()).next();
        if let Some(only) = first.filter(is_whole_module) {
            module.detach(only);
            module.set_root(only);
        }
    }
}
