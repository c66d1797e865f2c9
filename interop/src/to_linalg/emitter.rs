//! Building upstream's ops, and keeping what stands for each value and symbol.

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::tloop::{self, Bound, ReduceKind};
use rt_ir::definition::Fields;
use rt_ir::expr::Atom;
use rt_ir::{
    Block, Builder, Diagnostic, Expr, Location, Module, Name, Op, OpKind, OpState, Region, Result,
    Type, Value,
};
use rustc_hash::FxHashMap;

use crate::tensor;

pub struct Emitter<'m> {
    pub module: &'m mut Module,
    /// Where ops go.
    pub block: Block,
    pub location: Location,
    /// For an output or scratch, this is the tensor as the last write left it.
    values: FxHashMap<Value, Value>,
    symbols: FxHashMap<Name, Value>,
}

/// `ty` as upstream has it.
pub fn plain_type(ty: Type) -> Type {
    let Some(shape) = ty.shape().filter(|_| ty.is_tensor()) else { return ty };
    let plain = shape.iter().map(|extent| extent.as_constant().map_or(Expr::UNKNOWN, Expr::from));
    Type::tensor(Vec::from_iter(plain), tloop::scalar_type(ty))
}

impl<'m> Emitter<'m> {
    pub fn new(module: &'m mut Module, block: Block, function: Op) -> Self {
        let location = module.location(function);
        Emitter {
            module,
            block,
            location,
            values: FxHashMap::default(),
            symbols: FxHashMap::default(),
        }
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder::at_end(self.module, self.block, self.location)
    }

    pub fn get(&self, old: Value) -> Value {
        self.values[&old]
    }

    pub fn all(&self, old: Vec<Value>) -> Vec<Value> {
        old.into_iter().map(|value| self.get(value)).collect()
    }

    pub fn bind(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    pub fn bind_symbol(&mut self, symbol: Name, size: Value) {
        self.symbols.insert(symbol, size);
    }

    /// Like [`Emitter::bind`]. The tensors keep their names, and give new symbols their sizes.
    pub fn bind_tensors(&mut self, old: &[Value], new: &[Value]) {
        self.bind(old, new);
        for (&old, &source) in old.iter().zip(new) {
            self.module.set_value_name(source, self.module.value_name(old));
            for (axis, extent) in (0..).zip(self.module.ty(old).shape().unwrap_or_default()) {
                if let Some(Atom::Symbol(symbol)) = extent.as_atom()
                    && !self.symbols.contains_key(&symbol)
                {
                    let axis = self.number(axis);
                    let size = self.builder().value(tensor::Dim { source, axis });
                    self.symbols.insert(symbol, size);
                }
            }
        }
    }

    /// A region that takes `arguments`, and ends with the op that `build` gives.
    pub fn region<T: Fields>(
        &mut self,
        arguments: &[Type],
        build: impl FnOnce(&mut Self, &[Value]) -> Result<T>,
    ) -> Result<Region> {
        let (region, block) = self.module.create_body(arguments);
        let arguments = self.module.arguments(block).to_vec();
        let outside = (std::mem::replace(&mut self.block, block), self.symbols.clone());
        let exit = build(self, &arguments)?;
        self.builder().build_typed(exit, &[]);
        (self.block, self.symbols) = outside;
        Ok(region)
    }

    /// The op `T`, which has no attributes of its own.
    pub fn apply<T: Fields>(&mut self, operands: &[Value], ty: Type) -> Value {
        let mut state = OpState::new(OpKind::Registered(T::INFO));
        state.operands.extend_from_slice(operands);
        state.result_types.push(ty);
        let op = self.builder().create(state);
        self.module.result(op)
    }

    pub fn number(&mut self, number: i64) -> Value {
        self.builder().value(arith::Constant::integer(number, Type::index()))
    }

    /// The `index` that `expr` is.
    pub fn index(&mut self, expr: Expr) -> Result<Value> {
        if !expr.is_known() {
            return Err(self.unsized_error("an extent"));
        }
        let (index, mut sum) = (Type::index(), None);
        if expr.constant_term() != 0 || expr.terms().is_empty() {
            sum = Some(self.number(expr.constant_term()));
        }
        for term in expr.terms() {
            let mut product =
                if term.coefficient == 1 { None } else { Some(self.number(term.coefficient)) };
            for &factor in &term.factors {
                let factor = self.atom(factor)?;
                product =
                    Some(product.map_or(factor, |other| {
                        self.apply::<arith::MulI>(&[factor, other], index)
                    }));
            }
            let product = product.expect("a term has a factor");
            sum = Some(
                sum.map_or(product, |other| self.apply::<arith::AddI>(&[product, other], index)),
            );
        }
        Ok(sum.expect("there is a term or a constant"))
    }

    pub fn indices(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|&expr| self.index(expr)).collect()
    }

    fn atom(&mut self, atom: Atom) -> Result<Value> {
        let Some((first, second)) = atom.operands() else {
            return match atom {
                Atom::Symbol(symbol) => self
                    .symbols
                    .get(&symbol)
                    .copied()
                    .ok_or_else(|| self.unsized_error(&format!("`{symbol}`"))),
                _ => Ok(self.get(tloop::value_of(atom).expect("it is a variable"))),
            };
        };
        let (operands, index) = ([self.index(first)?, self.index(second)?], Type::index());
        Ok(match atom {
            Atom::FloorDiv(..) => self.apply::<arith::FloorDivSI>(&operands, index),
            Atom::Min(..) => self.apply::<arith::MinSI>(&operands, index),
            Atom::Max(..) => self.apply::<arith::MaxSI>(&operands, index),
            _ => {
                let one = self.number(1);
                let is_one = self.compare(IntPredicate::Eq, operands[0], one);
                self.builder().value(arith::Select::new(is_one, operands[1], operands[0]))
            }
        })
    }

    fn unsized_error(&self, what: &str) -> Diagnostic {
        Diagnostic::error("lower::unsupported", format!("nothing gives {what} its size"))
            .with_label(self.location, "it is needed here")
    }

    pub fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.builder().value(arith::CmpI::new(predicate, lhs, rhs))
    }

    /// Whether each of `bounds` has its index in range.
    pub fn all_hold(&mut self, bounds: &[Bound]) -> Result<Value> {
        let mut all = self.builder().value(arith::Constant::integer(1, Type::int(1)));
        for bound in bounds {
            let (zero, index, extent) =
                (self.number(0), self.index(bound.index)?, self.index(bound.extent)?);
            for holds in [
                self.compare(IntPredicate::Sge, index, zero),
                self.compare(IntPredicate::Slt, index, extent),
            ] {
                all = self.apply::<arith::AndI>(&[all, holds], Type::int(1));
            }
        }
        Ok(all)
    }

    /// A tensor of the old type `ty`, whose elements are unspecified.
    pub fn empty(&mut self, ty: Type) -> Result<Value> {
        let open =
            ty.shape().unwrap_or_default().iter().filter(|extent| extent.as_constant().is_none());
        let sizes = self.indices(&Vec::from_iter(open.copied()))?;
        Ok(self.builder().value_typed(tensor::Empty { sizes }, plain_type(ty)))
    }

    pub fn cast_all(&mut self, values: &[Value], types: &[Type]) -> Vec<Value> {
        let mut cast = |(&source, &ty): (&Value, &Type)| {
            if self.module.ty(source) == ty {
                source
            } else {
                self.builder().value_typed(tensor::Cast { source }, ty)
            }
        };
        values.iter().zip(types).map(&mut cast).collect()
    }

    pub fn identity(&mut self, kind: ReduceKind, ty: Type) -> Value {
        self.builder().value_typed(arith::Constant { value: kind.identity(ty) }, ty)
    }

    pub fn combine(&mut self, kind: ReduceKind, total: Value, term: Value) -> Value {
        let (operands, ty) = ([total, term], self.module.ty(total));
        match (kind, ty.is_float()) {
            (ReduceKind::Add, true) => self.apply::<arith::AddF>(&operands, ty),
            (ReduceKind::Add, false) => self.apply::<arith::AddI>(&operands, ty),
            (ReduceKind::Mul, true) => self.apply::<arith::MulF>(&operands, ty),
            (ReduceKind::Mul, false) => self.apply::<arith::MulI>(&operands, ty),
            (ReduceKind::Min, true) => self.apply::<arith::MinimumF>(&operands, ty),
            (ReduceKind::Min, false) => self.apply::<arith::MinSI>(&operands, ty),
            (ReduceKind::Max, true) => self.apply::<arith::MaximumF>(&operands, ty),
            (ReduceKind::Max, false) => self.apply::<arith::MaxSI>(&operands, ty),
        }
    }
}
