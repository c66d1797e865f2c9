//! `func.func`.

use crate::cf::Br;
use rt_ir::BuildBranch;
use rt_ir::interfaces::Callable;
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle, ValueToken};
use rt_ir::{
    Definition, Dictionary, Module, Name, Op, OpState, Region, Result, Type, TypeKind, define_op,
};

use crate::fields::Flag;
use crate::support::rules::Rules;
use crate::support::syntax::{Parse, Print, state};

define_op! {
    /// A function, or without a body the declaration of one.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<4xf32> {rt.name = "x"}) -> (tensor<4xf32> {rt.name = "y"}) {
    ///   return %x : tensor<4xf32>
    /// }
    /// ```
    pub struct Func = "func.func" [ISOLATED, SYMBOL, FUNCTION] {
        attributes {
            /// The name that calls use.
            name as "sym_name": Name,
            /// The types of the arguments and results.
            ty as "function_type": Type,
            /// `public`, `private` or `nested`. The default is public.
            visibility as "sym_visibility": Option<Name>,
            /// The attributes of each argument, or none at all.
            arg_attrs: Vec<Dictionary> = Vec::new(),
            /// The attributes of each result, or none at all.
            res_attrs: Vec<Dictionary> = Vec::new(),
            /// Forbids inlining.
            no_inline: Flag,
        }
        regions {
            /// The code.
            body,
        }
        results {}
        interfaces { Callable }
    }
}

impl Func {
    /// A public function whose arguments and results have no attributes.
    pub fn new(name: impl Into<Name>, ty: Type, body: Region) -> Func {
        let (arg_attrs, res_attrs) = (Vec::new(), Vec::new());
        Func {
            name: name.into(),
            ty,
            visibility: None,
            arg_attrs,
            res_attrs,
            no_inline: Flag(false),
            body,
        }
    }

    /// This function, hidden from outside its module.
    pub fn private(self) -> Func {
        Func { visibility: Some("private".into()), ..self }
    }

    /// The types of the arguments.
    pub fn inputs(&self) -> &'static [Type] {
        match self.ty.kind() {
            TypeKind::Function { inputs, .. } => inputs,
            _ => &[],
        }
    }

    /// The types of the results.
    pub fn results(&self) -> &'static [Type] {
        match self.ty.kind() {
            TypeKind::Function { results, .. } => results,
            _ => &[],
        }
    }
}

impl Definition for Func {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.visibility(self.visibility.as_deref())?;
        if !matches!(self.ty.kind(), TypeKind::Function { .. }) {
            return Err(rules.wrong_type("a function type", self.ty));
        }
        let lists = [
            ("arg_attrs", &self.arg_attrs, self.inputs()),
            ("res_attrs", &self.res_attrs, self.results()),
        ];
        for (name, dictionaries, types) in lists {
            let (found, wanted) = (dictionaries.len(), types.len());
            rules.require(found == 0 || found == wanted, || {
                format!("needs {wanted} entries in `{name}`, not {found}")
            })?;
        }
        match module.blocks(self.body).first() {
            Some(&entry) => {
                rules.have_types("block arguments", module.arguments(entry), self.inputs())
            }
            None => {
                let is_hidden = self.visibility.is_some_and(|visibility| &*visibility != "public");
                rules.require(is_hidden, || "without a body must be `private`".into())
            }
        }
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let visibility = ["private", "public", "nested"].into_iter().find(|word| parser.eat(word));
        let name = parser.symbol()?;
        let mut named = Vec::new();
        let inputs = parser.delimited("(", ")", |p| parse_argument(p, &mut named))?;
        if !named.is_empty() && named.len() != inputs.len() {
            return Err(parser.error("either every argument has a name, or none has"));
        }
        let results = match parser.eat("->") {
            true if parser.at("(") => {
                parser.delimited("(", ")", |p| Ok((p.ty()?, p.optional_dictionary()?)))?
            }
            true => vec![(parser.ty()?, Dictionary::default())],
            false => Vec::new(),
        };
        let written = parser.keyword_dictionary()?;
        let body =
            if parser.at("{") { parser.region(&named)? } else { parser.module().create_region() };

        let ((inputs, arg_attrs), (results, res_attrs)) = (split(inputs), split(results));
        let function = Func::new(name, Type::function(inputs, results), body);
        let visibility = visibility.map(Name::new);
        state(Func { visibility, arg_attrs, res_attrs, ..function }, &[], written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        if let Some(visibility) = self.visibility {
            printer.text(&format!(" {visibility}"));
        }
        printer.text(" ");
        printer.symbol(self.name);
        let entry = module.blocks(self.body).first();
        printer.text("(");
        printer.separated(self.inputs().iter().enumerate(), |p, (position, &ty)| {
            let argument = entry.and_then(|&block| module.arguments(block).get(position));
            if let Some(&argument) = argument {
                p.value(argument);
                p.text(": ");
            }
            p.ty(ty);
            p.optional_dictionary(self.arg_attrs.get(position).copied().unwrap_or_default());
            if let Some(&argument) = argument {
                p.argument_location(argument);
            }
        });
        printer.text(")");
        self.print_results(printer);
        printer.keyword_dictionary(&[
            "sym_name",
            "function_type",
            "sym_visibility",
            "arg_attrs",
            "res_attrs",
        ]);
        if entry.is_some() {
            printer.text(" ");
            printer.region(self.body, RegionStyle { hide_arguments: true, hide_terminator: false });
        }
    }
}

impl Callable for Func {
    fn body(&self) -> Region {
        self.body
    }

    fn forbids_inlining(&self) -> bool {
        self.no_inline.0
    }

    fn branch_builder(&self) -> Option<BuildBranch> {
        Some(|builder, destination, arguments| _ = builder.build(Br { arguments, destination }))
    }
}

impl Func {
    fn print_results(&self, printer: &mut dyn OpPrinter<'_>) {
        let is_plain = self.res_attrs.iter().all(|dictionary| dictionary.is_empty());
        match *self.results() {
            [] => {}
            [only] if is_plain && !matches!(only.kind(), TypeKind::Function { .. }) => {
                printer.text(" -> ");
                printer.ty(only);
            }
            _ => {
                printer.text(" -> (");
                printer.separated(self.results().iter().enumerate(), |p, (position, &ty)| {
                    p.ty(ty);
                    p.optional_dictionary(
                        self.res_attrs.get(position).copied().unwrap_or_default(),
                    );
                });
                printer.text(")");
            }
        }
    }
}

/// `%name: type {...}`, where a declaration has no name.
fn parse_argument(
    parser: &mut dyn OpParser,
    named: &mut Vec<(ValueToken, Type)>,
) -> Result<(Type, Dictionary)> {
    if !parser.at_value() {
        let port = (parser.ty()?, parser.optional_dictionary()?);
        // There is no value to have the location, so it is dropped, as upstream drops it.
        parser.skip_location()?;
        return Ok(port);
    }
    let token = parser.value_token()?;
    let ty = parser.type_after(":")?;
    let attributes = parser.optional_dictionary()?;
    parser.argument_location(token)?;
    named.push((token, ty));
    Ok((ty, attributes))
}

fn split(ports: Vec<(Type, Dictionary)>) -> (Vec<Type>, Vec<Dictionary>) {
    let (types, mut dictionaries): (Vec<_>, Vec<Dictionary>) = ports.into_iter().unzip();
    if dictionaries.iter().all(|dictionary| dictionary.is_empty()) {
        dictionaries.clear();
    }
    (types, dictionaries)
}
