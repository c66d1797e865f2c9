//! Pattern files that have been damaged at random.

use logos::Logos;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use rt_ir::Source;

use super::lexer::Token;
use super::*;

/// It uses every construct of the language.
const PATTERNS: &str = include_str!("../../lit-tests/patterns/Inputs/version-1.patterns");
const PROGRAM: &str = include_str!("../../lit-tests/patterns/version-1.mlir");

/// Applies `text`, and renders all that is reported. IR that is accepted must be valid.
fn apply(text: &str) -> String {
    let mut module = rt_parser::parse_str(PROGRAM, &rt_dialects::registry()).unwrap();
    let source = Source::new("test", text);
    let pass = ApplyPatterns(PatternFile::parse(source, &rt_dialects::registry()));
    let (mut cx, root) = (PassContext::default(), module.root());
    let error = pass.run(&mut cx, &mut module, root).err();
    assert!(rt_ir::verify(&module).is_ok(), "invalid IR from:\n{text}");
    let is_error = |it: &Diagnostic| it.severity() == rt_ir::Severity::Error;
    let errors = cx.take_diagnostics().into_iter().filter(is_error).chain(error);
    errors.map(|error| error.render(module.source().map(|it| &**it), false)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// A token for one of its own kind mostly still parses, and so reaches the later steps.
    #[test]
    fn swapped_tokens_never_panic(edits in prop::collection::vec(any::<(Index, Index)>(), 1..3)) {
        let lexer = Token::lexer(PATTERNS).spanned();
        let mut tokens: Vec<_> = lexer.map(|(token, at)| (token, &PATTERNS[at])).collect();
        for (target, source) in edits {
            let is_leaf = |at: &usize| !matches!(tokens[*at].1, "(" | ")" | "{" | "}" | "," | "=");
            let target = *target.get(&Vec::from_iter((2..tokens.len()).filter(is_leaf)));
            let is_term = |token| matches!(token, Ok(Token::Variable | Token::Number | Token::Quotation));
            let kind = tokens[target].0;
            let alike = tokens.iter().filter(|it| it.0 == kind || (is_term(it.0) && is_term(kind)));
            tokens[target] = **source.get(&Vec::from_iter(alike));
        }
        apply(&Vec::from_iter(tokens.into_iter().map(|(_, text)| text)).join(" "));
    }

    #[test]
    fn damaged_bytes_never_panic(at: Index, length in 0..40_usize, junk in ".{0,4}") {
        let start = at.index(PATTERNS.len());
        apply(&format!("{}{junk}{}", &PATTERNS[..start], PATTERNS.get(start + length..).unwrap_or("")));
    }
}

#[test]
fn nothing_nests_or_grows_without_limit() {
    let with = |clauses: String| {
        apply(&format!("version 1 pattern p {{ match graph.unary neg(%x) {clauses} replace %x }}"))
    };
    let many = 100_000;
    assert_eq!(with(format!("where {}false{}", "(".repeat(many), ")".repeat(many))), "");
    for deep in
        ["-".repeat(many) + "1", "1+".repeat(many) + "1", "[".repeat(many) + &"]".repeat(many)]
    {
        assert!(with(format!("where {deep}")).contains("levels deep"));
    }
    assert!(with(format!("where `{}`", "[".repeat(many))).contains("not a type or an attribute"));
    let doubling = (0..100).map(|n| format!("let ${} = ${n} + ${n} ", n + 1));
    assert_eq!(with(format!("let $0 = [1] {}", String::from_iter(doubling))), "");
}
