//! LLVM's code generator for one target.

use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target as LlvmTarget, TargetMachine,
    TargetTriple,
};
use rt_ir::{Advice, Fix};
use rt_ir::{Diagnostic, Result};

use rt_lowering::Cpu;

/// Tiling, unrolling and vectorisation have been done, so this only tidies up after the
/// translation. LLVM's full pipeline takes several times as long and undoes some of our choices.
const PASSES: &str = "function(early-cse,simplifycfg,loop-mssa(licm))";

pub(super) struct Machine {
    machine: TargetMachine,
    level: OptimizationLevel,
    /// The CPU whose costs and latencies guide LLVM.
    tuning: String,
    vector_bits: i64,
}

impl Machine {
    pub fn new(target: &Cpu) -> Machine {
        Machine::at_level(target, OptimizationLevel::Default)
    }

    /// One that compiles in linear time, to code that keeps its values on the stack.
    pub fn unoptimising(target: &Cpu) -> Machine {
        Machine::at_level(target, OptimizationLevel::None)
    }

    fn at_level(target: &Cpu, level: OptimizationLevel) -> Machine {
        initialise();
        let features: Vec<_> = target.features().map(|name| format!("+{name}")).collect();
        let (cpu, features) = (target.baseline, features.join(","));
        let tuning = target
            .tuning()
            .map_or_else(|| TargetMachine::get_host_cpu_name().to_string(), str::to_owned);
        let triple = TargetTriple::create(target.triple);
        let (relocation, model) = (RelocMode::PIC, CodeModel::Small);
        let machine = LlvmTarget::from_triple(&triple).expect("its architecture was initialised");
        let machine =
            machine.create_target_machine(&triple, cpu, &features, level, relocation, model);
        let machine = machine.expect("its architecture has a code generator");
        Machine { machine, level, tuning, vector_bits: 8 * target.vector_bytes }
    }

    /// Gives an empty `module` this machine's triple and data layout.
    pub fn describe(&self, module: &Module) {
        module.set_triple(&self.machine.get_triple());
        module.set_data_layout(&self.machine.get_target_data().get_data_layout());
    }

    /// Panics if `module` is invalid, which is never the fault of the input.
    pub fn optimise(&self, module: &Module) {
        self.mark_functions(module);
        if let Err(fault) = module.verify() {
            panic!("we made invalid LLVM IR: {}", fault.to_string());
        }
        if self.level == OptimizationLevel::None {
            return;
        }
        module
            .run_passes(PASSES, &self.machine, PassBuilderOptions::create())
            .expect("LLVM has these passes");
    }

    /// Records the target in the IR, so that `llc` makes the same code of a dump as we do.
    fn mark_functions(&self, module: &Module) {
        let context = module.get_context();
        let settings = [
            ("target-cpu", self.machine.get_cpu().to_string()),
            ("target-features", self.machine.get_feature_string().to_string_lossy().into_owned()),
            ("tune-cpu", self.tuning.clone()),
            // For most CPUs that have 512-bit registers, LLVM would rather not use them.
            ("prefer-vector-width", self.vector_bits.to_string()),
        ];
        let settings = settings.iter().filter(|(_, value)| !value.is_empty());
        let mut attributes: Vec<_> =
            settings.map(|(key, value)| context.create_string_attribute(key, value)).collect();
        attributes
            .push(context.create_enum_attribute(Attribute::get_named_enum_kind_id("nounwind"), 0));
        for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0)
        {
            for &attribute in &attributes {
                function.add_attribute(AttributeLoc::Function, attribute);
            }
        }
    }

    pub fn object(&self, module: &Module) -> Vec<u8> {
        self.generate(module, FileType::Object)
    }

    /// Its comments mark loops and spills.
    pub fn assembly(&self, module: &Module) -> String {
        self.machine.set_asm_verbosity(true);
        let text = self.generate(module, FileType::Assembly);
        String::from_utf8_lossy(&text).trim_end_matches('\0').to_owned()
    }

    fn generate(&self, module: &Module, format: FileType) -> Vec<u8> {
        let buffer = self.machine.write_to_memory_buffer(module, format);
        buffer.expect("the target has both formats").as_slice().to_vec()
    }
}

/// Registers the architectures with LLVM, which generating code and linking it both need.
pub(super) fn initialise() {
    static INITIALISE: Once = Once::new();
    INITIALISE.call_once(|| {
        super::masks::keep_loads_masked();
        LlvmTarget::initialize_x86(&InitializationConfig::default());
        LlvmTarget::initialize_aarch64(&InitializationConfig::default());
    });
}

/// Refuses a target whose code would stop on this CPU with an illegal instruction.
pub(super) fn check_host_runs(target: &Cpu) -> Result<()> {
    check_runs(target, std::env::consts::ARCH, rt_runtime::cpu_has)
}

fn check_runs(target: &Cpu, architecture: &str, has: impl Fn(&str) -> bool) -> Result<()> {
    let missing: Vec<_> = target.features().filter(|name| !has(name)).collect();
    let problem = match target.architecture() == architecture {
        true if missing.is_empty() => return Ok(()),
        true => format!("lacks {}", missing.join(", ")),
        false => format!("is {architecture}"),
    };
    let message = format!("code for `{}` cannot run here: this CPU {problem}", target.name);
    Err(Diagnostic::error("run::target", message).with_help(Advice::new(
        "compile the model with ",
        Fix::Target("host"),
        ", or run it in the interpreter",
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_beyond_the_cpu_is_refused() {
        let haswell = |name: &str| !name.starts_with("avx512");
        let check = |name| {
            check_runs(&Cpu::all().find(|cpu| cpu.name == name).unwrap(), "x86_64", haswell)
                .map_err(|error| error.message().to_owned())
        };
        assert_eq!(check("x86-64"), Ok(()));
        assert_eq!(check("x86-64-v3"), Ok(()));
        assert!(check("x86-64-v4").unwrap_err().contains("this CPU lacks avx512f, avx512bw"));
        assert!(check("aarch64").unwrap_err().contains("this CPU is x86_64"));
    }
}
