//! DWARF line tables, which lead from machine code to the text of the vector stage.

use inkwell::debug_info::{
    AsDIScope, DICompileUnit, DIFlags, DIFlagsConstants, DIScope, DWARFEmissionKind,
    DWARFSourceLanguage, DebugInfoBuilder, debug_metadata_version,
};
use inkwell::module::FlagBehavior;
use rt_ir::{Location, Source};

use super::emitter::Emitter;

/// Where each line of a file starts.
pub(super) struct Lines {
    file: String,
    starts: Vec<u32>,
}

impl Lines {
    pub fn of(source: &Source) -> Lines {
        let later = source.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        Lines { file: source.name.clone(), starts: [0].into_iter().chain(later).collect() }
    }

    /// Lines count from 1, and 0 is none.
    pub fn number(&self, location: Location) -> u32 {
        location.span().map_or(0, |span| self.starts.partition_point(|&it| it <= span.start) as u32)
    }
}

pub(super) struct LineTable<'c> {
    builder: DebugInfoBuilder<'c>,
    unit: DICompileUnit<'c>,
    /// Translation goes back and forth between a function and its tasks. So every instruction gets
    /// this scope at first, and that of its own function at the end.
    provisional: DIScope<'c>,
}

impl<'c> LineTable<'c> {
    pub fn new(emitter: &Emitter<'c>, lines: &Lines) -> LineTable<'c> {
        let version = emitter.context.i32_type().const_int(debug_metadata_version().into(), false);
        emitter.module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (builder, unit) = emitter.module.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C,
            &lines.file,
            "",
            "rt",
            true,
            "",
            0,
            "",
            DWARFEmissionKind::Full,
            0,
            false,
            false,
            "",
            "",
        );
        let provisional = subprogram(&builder, unit, "provisional", 0).as_debug_info_scope();
        LineTable { builder, unit, provisional }
    }

    pub fn mark(&self, emitter: &Emitter<'c>, line: u32) {
        let place =
            self.builder.create_debug_location(emitter.context, line, 0, self.provisional, None);
        emitter.builder.set_current_debug_location(place);
    }

    pub fn finish(self, emitter: &Emitter<'c>) {
        emitter.builder.unset_current_debug_location();
        for function in emitter.module.get_functions().filter(|it| it.count_basic_blocks() > 0) {
            let instructions =
                function.get_basic_block_iter().flat_map(|block| block.get_instructions());
            let lines: Vec<_> = instructions
                .map(|it| (it, it.get_debug_location().map_or(0, |at| at.get_line())))
                .collect();
            let first = lines.iter().map(|&(_, line)| line).filter(|&line| line > 0).min();
            let name = function.get_name().to_string_lossy();
            let scope = subprogram(&self.builder, self.unit, &name, first.unwrap_or(0));
            function.set_subprogram(scope);
            for (instruction, line) in lines {
                let scope = scope.as_debug_info_scope();
                let place =
                    self.builder.create_debug_location(emitter.context, line, 0, scope, None);
                instruction.set_debug_location(Some(place));
            }
        }
        self.builder.finalize();
    }
}

fn subprogram<'c>(
    builder: &DebugInfoBuilder<'c>,
    unit: DICompileUnit<'c>,
    name: &str,
    line: u32,
) -> inkwell::debug_info::DISubprogram<'c> {
    let (file, scope, flags) = (unit.get_file(), unit.as_debug_info_scope(), DIFlags::ZERO);
    let ty = builder.create_subroutine_type(file, None, &[], flags);
    builder.create_function(scope, name, None, file, line, ty, false, true, line, flags, true)
}
