//! Reading an op by its format.

use smallvec::SmallVec;

use super::{DYNAMIC, Element, Format};
use crate::definition::constraints::{self, Types};
use crate::definition::operand_field::with_segment_sizes;
use crate::definition::{Arity, OpInfo};
use crate::infer::Inference;
use crate::syntax::{OpParser, ValueToken};
use crate::{
    Attribute, AttributeKind, Block, Dictionary, Location, OpKind, OpState, Region, Result, Type,
    TypeKind,
};

impl Format {
    pub(in crate::definition) fn parse(&self, parser: &mut dyn OpParser) -> Result<OpState> {
        let mut read = Parts {
            info: self.info,
            operands: SmallVec::new(),
            types: SmallVec::new(),
            properties: Dictionary::default(),
            dictionary: Dictionary::default(),
            regions: vec![None; self.info.regions.len()],
            successors: vec![None; self.info.successors.len()],
        };
        for element in &self.elements {
            read.element(parser, element)?;
        }
        read.finish(parser)
    }
}

/// What the text has given so far. Operands are looked up last, when their types are known.
struct Parts {
    info: &'static OpInfo,
    /// Each with the number of its group.
    operands: SmallVec<[(usize, ValueToken); 4]>,
    /// The groups whose types were written, by number.
    types: SmallVec<[(usize, Types); 2]>,
    properties: Dictionary,
    dictionary: Dictionary,
    regions: Vec<Option<Region>>,
    successors: Vec<Option<Block>>,
}

impl Parts {
    fn element(&mut self, parser: &mut dyn OpParser, element: &Element) -> Result<()> {
        match *element {
            Element::Literal(token) => parser.expect(token)?,
            Element::Space(_) => {}
            Element::Operands(group) => self.operands(parser, group)?,
            Element::Types(group) => self.types(parser, group)?,
            Element::FunctionType { inputs, results } => {
                let ty = if parser.at("(") { Some(parser.ty()?.kind()) } else { None };
                let Some(TypeKind::Function { inputs: from, results: to }) = ty else {
                    return Err(parser.error("expected a function type, as in `(f32) -> f32`"));
                };
                self.types.push((inputs, Types::from_slice(from)));
                self.types.push((results, Types::from_slice(to)));
            }
            Element::Mixed { operands, attribute } => {
                let values = parser.delimited("[", "]", |parser| {
                    if !parser.at_value() {
                        return parser.integer();
                    }
                    self.operands.push((operands, parser.value_token()?));
                    Ok(DYNAMIC)
                })?;
                let array = AttributeKind::IntegerArray { element: Type::int(64), values };
                self.set_attribute(attribute, Attribute::new(array));
            }
            Element::Attribute(position) => {
                let value = (self.info.attributes[position].parse)(parser)?;
                self.set_attribute(position, value);
            }
            Element::Region(position) => self.regions[position] = Some(parser.region(&[])?),
            Element::Successor(position) => self.successors[position] = Some(parser.successor()?),
            Element::Dictionary { has_keyword } => {
                if has_keyword && !parser.eat("attributes") {
                    return Ok(());
                }
                if has_keyword && !parser.at("{") {
                    return Err(parser.error("expected `{`"));
                }
                self.dictionary = parser.optional_dictionary()?;
            }
            Element::Optional { ref elements, .. } => {
                let is_present = match elements[0] {
                    Element::Literal(token) => parser.at(token),
                    _ => parser.at_value(),
                };
                if is_present {
                    elements.iter().try_for_each(|element| self.element(parser, element))?;
                }
            }
        }
        Ok(())
    }

    fn operands(&mut self, parser: &mut dyn OpParser, group: usize) -> Result<()> {
        let arity = self.info.operands[group].arity;
        if arity != Arity::One && !parser.at_value() {
            return Ok(());
        }
        self.operands.push((group, parser.value_token()?));
        while arity == Arity::Variadic && parser.eat(",") {
            self.operands.push((group, parser.value_token()?));
        }
        Ok(())
    }

    fn types(&mut self, parser: &mut dyn OpParser, group: usize) -> Result<()> {
        let arity = constraints::groups(self.info).nth(group).expect("it was checked").arity;
        let is_operands = group < self.info.operands.len();
        let mut types = Types::new();
        if arity == Arity::One || !is_operands || self.tokens(group).next().is_some() {
            types.push(parser.ty()?);
            while arity == Arity::Variadic && parser.eat(",") {
                types.push(parser.ty()?);
            }
        }
        self.types.push((group, types));
        Ok(())
    }

    fn set_attribute(&mut self, position: usize, value: Attribute) {
        let attribute = &self.info.attributes[position];
        if (attribute.default)() != Some(value) {
            self.properties = self.properties.with(attribute.name, value);
        }
    }

    fn tokens(&self, group: usize) -> impl Iterator<Item = ValueToken> {
        self.operands.iter().filter(move |(it, _)| *it == group).map(|&(_, token)| token)
    }

    fn written_types(&self, group: usize) -> Option<Types> {
        self.types.iter().find(|(it, _)| *it == group).map(|(_, types)| Types::from_slice(types))
    }

    fn finish(self, parser: &mut dyn OpParser) -> Result<OpState> {
        let mut state = OpState::new(OpKind::Registered(self.info));
        state.properties = self.properties;
        state.add_attributes(self.dictionary);
        let sizes = self.resolve_operands(parser, &mut state)?;
        state.properties = with_segment_sizes(self.info, state.properties, &sizes);
        for region in &self.regions {
            state.regions.push(region.unwrap_or_else(|| parser.module().create_region()));
        }
        state.successors.extend(self.successors.iter().flatten());

        let types = match self.result_types(parser, &state, &sizes) {
            Some(types) => types,
            None => infer(parser, self.info, &state)?,
        };
        state.result_types.extend(types);
        Ok(state)
    }

    /// Gives the size of each group.
    fn resolve_operands(
        &self,
        parser: &mut dyn OpParser,
        state: &mut OpState,
    ) -> Result<SmallVec<[usize; 6]>> {
        let mut sizes = SmallVec::new();
        let written = |number| self.written_types(number);
        for (number, group) in self.info.operands.iter().enumerate() {
            let count = self.tokens(number).count();
            let types = written(number).or_else(|| {
                constraints::derive(self.info, group, count, state.properties, &written)
            });
            if let Some(types) = &types
                && types.len() != count
            {
                let message =
                    format!("expected one type for each value: {count}, not {}", types.len());
                return Err(parser.error(&message));
            }
            for (position, token) in self.tokens(number).enumerate() {
                state.operands.push(parser.resolve(token, types.as_ref().map(|it| it[position]))?);
            }
            sizes.push(count);
        }
        Ok(sizes)
    }

    /// The result types, if the text and the constraints decide them.
    fn result_types(
        &self,
        parser: &mut dyn OpParser,
        state: &OpState,
        sizes: &[usize],
    ) -> Option<Types> {
        let module = &*parser.module();
        let known = |number: usize| {
            if number >= sizes.len() {
                return self.written_types(number);
            }
            let start: usize = sizes[..number].iter().sum();
            Some(state.operands[start..][..sizes[number]].iter().map(|&it| module.ty(it)).collect())
        };
        let mut types = Types::new();
        for (group, number) in self.info.results?.iter().zip(sizes.len()..) {
            if let Some((_, written)) = self.types.iter().find(|(it, _)| *it == number) {
                types.extend_from_slice(written);
                continue;
            }
            types.extend(constraints::derive(self.info, group, 1, state.properties, &known)?);
        }
        Some(types)
    }
}

/// The result types that the op's own rule gives for `state`.
fn infer(parser: &mut dyn OpParser, info: &OpInfo, state: &OpState) -> Result<Types> {
    let module = parser.module();
    // Only an op that exists can be decoded.
    let trial = module.create_op(state.clone(), Location::default());
    let types = (info.decode)(module, trial)
        .and_then(|rule| rule.infer(&mut Inference::detached(module, Location::default())));
    module.erase_keeping_regions(trial);
    // The parser points an error that has no label at the op.
    types.map(Types::from_vec).map_err(|error| error.without_labels())
}
