//! Random programs on integers, with many duplicates, and with branches, loops, memory and calls.

use fastrand::Rng;

const TYPES: [&str; 4] = ["i1", "i8", "i32", "i64"];
const BINARY: &str = "addi addi subi subi muli andi ori xori minsi maxsi minui maxui divsi divui remsi remui \
                      floordivsi ceildivsi shli shrsi shrui";
const PREDICATES: &str = "eq ne slt sle sgt sge ult ule ugt uge";
const NUMBERS: [i64; 10] = [0, 0, 1, 1, -1, 2, 3, 7, 127, -128];
const MAX_DEPTH: usize = 3;

/// Both functions take these. The helper also takes `%m` and `%n`, which may be the same memory.
const PARAMETERS: &str = "%a: i64, %b: i64, %flag: i1";
const MEMORY: &str = "memref<2xi64>";

struct Writer {
    rng: Rng,
    text: String,
    /// The values in scope, with their types.
    values: Vec<(String, &'static str)>,
    names: usize,
    may_call: bool,
}

/// A `@main`, and a private function that it may call.
pub fn random(seed: u64) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        text: String::new(),
        values: Vec::new(),
        names: 0,
        may_call: false,
    };
    writer.line(format!(
        "func.func private @helper({PARAMETERS}, %m: {MEMORY}, %n: {MEMORY}) -> i64 {{"
    ));
    writer.start_function();
    writer.function_body();
    let result = writer.pick("i64");
    writer.line(format!("return {result} : i64\n}}"));

    writer.may_call = true;
    writer.line(format!("func.func @main({PARAMETERS}) -> (i64, i64, i32, i8, i1, i64, i64) {{"));
    writer.start_function();
    for memory in ["%m", "%n"] {
        writer.line(format!("{memory} = memref.alloca() : {MEMORY}"));
        writer.line(format!(
            "memref.store %a, {memory}[%c0] : {MEMORY}\nmemref.store %b, {memory}[%c1] : {MEMORY}"
        ));
    }
    writer.function_body();
    let mut results = ["i64", "i64", "i32", "i8", "i1"].map(|ty| writer.pick(ty)).to_vec();
    results.extend([writer.load(), writer.load()]);
    writer.line(format!("return {} : i64, i64, i32, i8, i1, i64, i64\n}}", results.join(", ")));
    writer.text
}

impl Writer {
    fn start_function(&mut self) {
        self.values = vec![("%a".into(), "i64"), ("%b".into(), "i64"), ("%flag".into(), "i1")];
        for index in 0..4 {
            self.line(format!("%c{index} = arith.constant {index} : index"));
        }
        self.define("i32", "arith.trunci %a : i64 to i32".into());
        self.define("i8", "arith.trunci %b : i64 to i8".into());
    }

    fn function_body(&mut self) {
        for _ in 0..self.rng.usize(1..4) {
            self.ops(0);
            match self.rng.u8(..4) {
                0 => self.diamond(),
                1 => self.back_edge(),
                _ => {}
            }
        }
    }

    fn ops(&mut self, depth: usize) {
        for _ in 0..self.rng.usize(..10 - 2 * depth) {
            self.op(depth);
        }
    }

    fn op(&mut self, depth: usize) {
        let ty = if self.rng.bool() { "i64" } else { self.one_of(&TYPES) };
        let lhs = self.pick(ty);
        let rhs = self.pick(ty);
        match self.rng.u8(..24) {
            0..3 => {
                let number = self.one_of(&NUMBERS);
                let literal =
                    if ty == "i1" { (number > 0).to_string() } else { format!("{number} : {ty}") };
                self.define(ty, format!("arith.constant {literal}"));
            }
            3..5 => {
                let predicate = self.word_of(PREDICATES);
                self.define("i1", format!("arith.cmpi {predicate}, {lhs}, {rhs} : {ty}"));
            }
            5 => {
                let condition = self.pick("i1");
                self.define(ty, format!("arith.select {condition}, {lhs}, {rhs} : {ty}"));
            }
            6..8 => self.cast(&lhs, ty),
            8..10 => _ = self.load(),
            10 => {
                let (number, element) = (self.pick("i64"), self.element());
                self.line(format!("memref.store {number}, {element}"));
            }
            11 if self.may_call => {
                let arguments = ["i64", "i64", "i1"].map(|ty| self.pick(ty)).join(", ");
                let second = self.one_of(&["%m", "%n"]);
                let ty = format!("(i64, i64, i1, {MEMORY}, {MEMORY}) -> i64");
                self.define("i64", format!("func.call @helper({arguments}, %m, {second}) : {ty}"));
            }
            12..14 if depth < MAX_DEPTH => self.branch(ty, depth),
            14..16 if depth < MAX_DEPTH => self.counted_loop(ty, depth),
            16 if depth < MAX_DEPTH => self.while_loop(ty, depth),
            _ => {
                let op = self.word_of(BINARY);
                self.define(ty, format!("arith.{op} {lhs}, {rhs} : {ty}"));
            }
        }
    }

    fn cast(&mut self, value: &str, from: &str) {
        let to = self.one_of(&TYPES);
        let bits = |ty: &str| ty[1..].parse::<u32>().unwrap();
        if to != from {
            let op = if bits(to) < bits(from) { "trunci" } else { self.word_of("extsi extui") };
            self.define(to, format!("arith.{op} {value} : {from} to {to}"));
        }
    }

    fn element(&mut self) -> String {
        format!("{}[%c{}] : {MEMORY}", self.word_of("%m %n"), self.rng.u8(..2))
    }

    fn load(&mut self) -> String {
        let element = self.element();
        self.define("i64", format!("memref.load {element}"))
    }

    fn branch(&mut self, ty: &'static str, depth: usize) {
        let (name, condition) = (self.name(), self.pick("i1"));
        self.line(format!("{name}:2 = scf.if {condition} -> ({ty}, i64) {{"));
        for end in ["} else {", "}"] {
            let outer = self.values.len();
            self.ops(depth + 1);
            self.yield_pair(ty);
            self.line(end.into());
            self.values.truncate(outer);
        }
        self.add_pair(&name, ty);
    }

    fn counted_loop(&mut self, ty: &'static str, depth: usize) {
        let (name, first, second) = (self.name(), self.pick(ty), self.pick("i64"));
        let [lower, upper, step] =
            [0..2, 0..4, 1..3].map(|range| format!("%c{}", self.rng.u8(range)));
        let flag = self.pick("i1");
        let chosen = self.define("index", format!("arith.select {flag}, {upper}, %c0 : index"));
        let upper = if self.rng.u8(..3) == 0 { chosen } else { upper };
        self.line(format!(
            "{name}:2 = scf.for {name}i = {lower} to {upper} step {step} \
             iter_args({name}x = {first}, {name}y = {second}) -> ({ty}, i64) {{"
        ));
        let outer = self.values.len();
        self.define("i64", format!("arith.index_cast {name}i : index to i64"));
        self.values.extend([(format!("{name}x"), ty), (format!("{name}y"), "i64")]);
        self.ops(depth + 1);
        self.yield_pair(ty);
        self.line("}".into());
        self.values.truncate(outer);
        self.add_pair(&name, ty);
    }

    fn while_loop(&mut self, ty: &'static str, depth: usize) {
        let (name, first, limit) = (self.name(), self.pick(ty), self.rng.u8(..3));
        self.line(format!("{name}:2 = scf.while ({name}x = {first}, {name}i = %c0) : ({ty}, index) -> ({ty}, index) {{"));
        let outer = self.values.len();
        self.values.push((format!("{name}x"), ty));
        self.ops(depth + 1);
        let passed = self.pick(ty);
        self.line(format!(
            "{name}more = arith.cmpi slt, {name}i, %c{limit} : index
             scf.condition({name}more) {passed}, {name}i : {ty}, index
             }} do {{
             ^bb0({name}y: {ty}, {name}j: index):
             {name}next = arith.addi {name}j, %c1 : index"
        ));
        self.values.truncate(outer);
        self.values.push((format!("{name}y"), ty));
        self.ops(depth + 1);
        let passed = self.pick(ty);
        self.line(format!("scf.yield {passed}, {name}next : {ty}, index\n}}"));
        self.values.truncate(outer);
        self.values.push((format!("{name}#0"), ty));
    }

    fn diamond(&mut self) {
        let (name, condition) = (self.name(), self.pick("i1"));
        let block = name.replace('%', "^");
        self.line(format!("cf.cond_br {condition}, {block}then, {block}else"));
        for side in ["then", "else"] {
            let outer = self.values.len();
            self.line(format!("{block}{side}:"));
            self.ops(2);
            let passed = self.pick("i64");
            self.line(format!("cf.br {block}join({passed} : i64)"));
            self.values.truncate(outer);
        }
        self.line(format!("{block}join({name}: i64):"));
        self.values.push((name, "i64"));
    }

    fn back_edge(&mut self) {
        let (name, first) = (self.name(), self.pick("i64"));
        let block = name.replace('%', "^");
        self.line(format!(
            "cf.br {block}({first}, %c0 : i64, index)\n{block}({name}: i64, {name}i: index):"
        ));
        self.values.push((name.clone(), "i64"));
        self.ops(1);
        let passed = self.pick("i64");
        self.line(format!(
            "{name}next = arith.addi {name}i, %c1 : index
             {name}more = arith.cmpi ult, {name}next, %c3 : index
             cf.cond_br {name}more, {block}({passed}, {name}next : i64, index), {block}done
             {block}done:"
        ));
    }

    fn yield_pair(&mut self, ty: &str) {
        let (first, second) = (self.pick(ty), self.pick("i64"));
        self.line(format!("scf.yield {first}, {second} : {ty}, i64"));
    }

    fn add_pair(&mut self, name: &str, ty: &'static str) {
        self.values.extend([(format!("{name}#0"), ty), (format!("{name}#1"), "i64")]);
    }

    /// One of the latest values of type `ty`.
    fn pick(&mut self, ty: &str) -> String {
        let latest: Vec<_> =
            self.values.iter().rev().filter(|value| value.1 == ty).take(4).collect();
        latest[self.rng.usize(..latest.len())].0.clone()
    }

    fn define(&mut self, ty: &'static str, op: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {op}"));
        self.values.push((name.clone(), ty));
        name
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn word_of(&mut self, words: &'static str) -> &'static str {
        self.one_of(&Vec::from_iter(words.split_whitespace()))
    }

    fn line(&mut self, line: String) {
        self.text += &line;
        self.text.push('\n');
    }
}
