//! Builds the numeric program from a resolved flow.

use foldhash::{HashMap, HashMapExt};

use super::{
    Access, Array, Bulk, Direction, Format, Item, Loop, LoopId, Op, OpKind, Program, Region, Role, Transfer, address,
};
use crate::aspen::vocabulary::{self as word};
use crate::error::{Error, Result};
use crate::flow::{self, Block, Context, Demand, Flow, Placement, Site, Step};
use crate::sym::{Atom, Poly};

/// How many loops and operations a model may have once its calls are expanded.
const MOST_PARTS: usize = 5_000_000;
const OPERATION_FORMATS: [(&str, Format); 4] = [
    (word::SINGLE, Format::Single),
    (word::DOUBLE, Format::Double),
    (word::INTEGER, Format::Integer),
    (word::OPAQUE, Format::Opaque),
];

fn number(poly: &Poly) -> f64 {
    poly.as_number().map_or(0.0, |number| number.to_f64())
}

fn whole(demand: &Demand, name: &str) -> Option<i64> {
    demand.argument(name).and_then(Poly::as_i64)
}

impl Program {
    /// Expands `flow`, whose parameters all have values.
    pub fn new(flow: &Flow, generated: bool) -> Result<Self> {
        let arrays = flow.data.iter().map(|data| Array {
            name: data.name.clone(),
            bytes: data.bytes.as_ref().map_or(0.0, number).max(0.0),
            is_fresh: false,
        });
        let root = Loop { entries: 1.0, trips: 1.0, collapse: 1, ..Loop::default() };
        let program = Self { loops: vec![root], accesses: Vec::new(), arrays: arrays.collect() };
        let array_numbers = flow.data.iter().enumerate().map(|(place, data)| (data.name.as_str(), place)).collect();
        let mut builder =
            Builder { flow, generated, program, array_numbers, results: HashMap::new(), carried: Vec::new(), parts: 0 };
        builder.steps(&flow.steps, &Place { home: 0, context: Context::new(&flow.facts), is_guarded: false })?;
        Ok(builder.program)
    }
}

/// Where steps are being added.
struct Place<'a> {
    home: LoopId,
    context: Context<'a>,
    is_guarded: bool,
}

struct Builder<'a> {
    flow: &'a Flow,
    generated: bool,
    program: Program,
    array_numbers: HashMap<&'a str, usize>,
    /// The loop and the position of each numbered operation of the current region.
    results: HashMap<i64, (LoopId, usize)>,
    /// Carried values that wait for their operation: loop, position and number.
    carried: Vec<(LoopId, usize, i64)>,
    parts: usize,
}

impl Builder<'_> {
    fn steps(&mut self, steps: &[Step], place: &Place) -> Result<()> {
        if number(&place.context.runs()?) <= 0.0 {
            return Ok(());
        }
        for step in steps {
            self.parts += 1;
            if self.parts > MOST_PARTS {
                return Err(Error::new(format!(
                    "with its calls expanded the model has more than the limit of {MOST_PARTS} parts"
                ))
                .help("start lower in the call tree with --entry"));
            }
            let starts_region =
                Placement::of(step, self.generated).filter(|_| self.program.loops[place.home].region.is_none());
            match (self.role(step, starts_region), step.site()) {
                (Some(role), Some(site)) => {
                    let home = self.open(site, place, role, &place.context)?;
                    if let Step::Group(_, body) = step {
                        self.program.loops[home].written_element =
                            flow::marker(body).and_then(|marker| marker.argument(word::AT)).cloned();
                    }
                    self.step(step, &Place { home, context: place.context.clone(), is_guarded: false })?;
                }
                _ => match step {
                    Step::Call(call) if self.program.loops[place.home].region.is_none() => {
                        let home = self.open(
                            &Site { label: None, at: call.at.clone() },
                            place,
                            Role::Call(call.kernel.clone()),
                            &place.context,
                        )?;
                        self.steps(&call.body, &Place { home, context: place.context.clone(), is_guarded: false })?;
                    }
                    _ => self.step(step, place)?,
                },
            }
        }
        Ok(())
    }

    fn role(&mut self, step: &Step, placement: Option<Placement>) -> Option<Role> {
        let marker = if let Step::Group(_, body) = step { flow::marker(body) } else { None };
        let size = |name: &str| marker?.argument(name).map(number).filter(|size| *size >= 1.0);
        if let Some(placement) = placement {
            self.results.clear();
            let is_unmapped = marker.is_none_or(|marker| marker.has(word::UNMAPPED)) || placement == Placement::Threads;
            let queue =
                marker.and_then(|marker| marker.has(word::QUEUE).then(|| whole(marker, word::QUEUE).unwrap_or(0)));
            return Some(Role::Region(Region {
                placement,
                gangs: size(word::GANGS),
                gang_size: size(word::GANG_SIZE),
                queue,
                is_unmapped,
            }));
        }
        let marker = marker?;
        let depends = [(word::READS, false), (word::WRITES, true)].into_iter().flat_map(|(name, writes)| {
            marker.arguments(name).filter_map(Poly::as_i64).map(move |object| (object, writes))
        });
        if marker.has(word::TASK) {
            Some(Role::Task(depends.collect()))
        } else {
            marker.has(word::EXCLUSIVE).then_some(Role::Exclusive)
        }
    }

    /// Adds a loop that starts at `place` and whose body runs in `inside`.
    fn open(&mut self, site: &Site, place: &Place, role: Role, inside: &Context) -> Result<LoopId> {
        let id = self.program.loops.len();
        let region = if matches!(role, Role::Region(_)) { Some(id) } else { self.program.loops[place.home].region };
        let (entries, trips) = (number(&place.context.runs()?), number(&inside.runs()?).max(0.0));
        self.program.loops[place.home].items.push(Item::Loop(id));
        self.program.loops.push(Loop {
            site: site.clone(),
            parent: Some(place.home),
            region,
            role,
            entries,
            trips,
            collapse: 1,
            ..Loop::default()
        });
        Ok(id)
    }

    fn step(&mut self, step: &Step, place: &Place) -> Result<()> {
        match step {
            Step::Block(block) => block.demands.iter().try_for_each(|demand| self.demand(block, demand, place)),
            Step::Loop(nest) => self.repetition(nest, place),
            _ => {
                let is_guarded = place.is_guarded || matches!(step, Step::Guard(..) | Step::Chance(_));
                let ways = place.context.inside(step);
                if let (Step::Chance(_), Some((_, first))) = (step, ways.first()) {
                    let taken = number(&first.runs()?) / number(&place.context.runs()?);
                    let mut earlier = self.program.loops[place.home].ops.iter_mut().rev();
                    if let Some(Op { kind: OpKind::Branch { rarer, .. }, .. }) = earlier.next() {
                        *rarer = taken.min(1.0 - taken).max(0.0);
                    }
                }
                ways.into_iter()
                    .try_for_each(|(body, context)| self.steps(body, &Place { home: place.home, context, is_guarded }))
            }
        }
    }

    fn repetition(&mut self, nest: &flow::Loop, place: &Place) -> Result<()> {
        let context = place.context.in_loop(nest);
        let home = self.open(&nest.site, place, Role::Loop, &context)?;
        let marker = flow::marker(&nest.body);
        let size = |name: &str| marker?.argument(name).map(number).filter(|size| *size >= 1.0);
        let is_uneven = nest.trips.as_number().is_none();
        // The last tile of a tiled loop is no trend.
        let is_capped = |atom: &Atom| matches!(atom, Atom::Apply(crate::sym::Function::Min, parts) if parts.iter().any(|part| part.as_number().is_some()));
        let added = &mut self.program.loops[home];
        (added.index, added.is_parallel, added.is_uneven) = (nest.index.clone(), nest.parallel, is_uneven);
        (added.is_fixed, added.tile) =
            (nest.is_fixed || marker.is_some_and(|marker| marker.has(word::FIXED)), size(word::TILE));
        added.sloped_trips = (is_uneven && !nest.trips.atoms().any(is_capped)).then(|| nest.trips.clone());
        (added.is_simd, added.on_demand) = (
            marker.is_some_and(|marker| marker.has(word::SIMD)),
            marker.is_some_and(|marker| marker.has(word::ON_DEMAND)),
        );
        (added.collapse, added.chunk, added.reductions) =
            (size(word::COLLAPSE).unwrap_or(1.0) as usize, size(word::CHUNK), size(word::REDUCTIONS).unwrap_or(0.0));
        self.steps(&nest.body, &Place { home, context, is_guarded: false })?;
        for (_, position, source) in self.carried.extract_if(.., |(owner, ..)| *owner == home) {
            let own = self.results.get(&source).filter(|(owner, _)| *owner == home).map(|(_, position)| *position);
            self.program.loops[home].ops[position].kind = OpKind::Carried(own);
        }
        Ok(())
    }

    fn demand(&mut self, block: &Block, demand: &Demand, place: &Place) -> Result<()> {
        let runs = number(&place.context.runs()?);
        let total = || place.context.sum(&(&demand.amount * &block.tasks)).map(|total| number(&total).max(0.0));
        let array = demand.data.as_deref().and_then(|name| self.array_numbers.get(name)).copied();
        let queue = demand.has(word::QUEUE).then(|| whole(demand, word::QUEUE).unwrap_or(0));
        let format = OPERATION_FORMATS.into_iter().find(|(name, _)| demand.has(name)).map(|(_, format)| format);
        let is_single = self.generated && block.tasks == Poly::int(1) && demand.amount.as_number().is_some();
        let transfer = |direction: Direction| {
            Ok(Item::Transfer(Transfer {
                direction,
                array,
                at: block.site.at.clone(),
                count: runs,
                bytes: total()?,
                queue,
            }))
        };
        let items = &mut self.program.loops[place.home].items;
        let kind = match (demand.resource.as_str(), array, demand.argument(word::AT)) {
            (word::MESSAGES, ..) => return transfer(Direction::BetweenNodes).map(|item| items.push(item)),
            (word::INTRACOMM, ..) => {
                let ways = [
                    (Direction::ToDevice, demand.has(word::COPYIN) || !demand.has(word::COPYOUT)),
                    (Direction::FromDevice, demand.has(word::COPYOUT) || demand.has(word::COPY)),
                ];
                return ways
                    .into_iter()
                    .filter(|(_, is_used)| *is_used)
                    .try_for_each(|(direction, _)| transfer(direction).map(|item| items.push(item)));
            }
            (word::FLOPS, Some(array), _) if demand.amount.is_zero() => {
                self.program.arrays[array].is_fresh |= demand.has(word::ALLOCATES);
                items.extend(demand.has(word::STAGED).then_some(Item::Staged(array)));
                return Ok(());
            }
            (word::FLOPS, ..) if demand.has(word::WAIT) => {
                items.push(Item::Wait {
                    queues: demand.arguments(word::WAIT).filter_map(Poly::as_i64).collect(),
                    queue,
                });
                return Ok(());
            }
            (word::FLOPS, ..) if demand.has(word::BRANCH) => {
                OpKind::Branch { rarer: 0.0, exits: demand.has(word::EXITS) }
            }
            (word::FLOPS, ..) if is_single && format.is_none() && demand.has(word::ID) => OpKind::Carried(None),
            (word::FLOPS, ..) if is_single && format.is_some() && operation_name(demand).is_some() => {
                let (name, flops) = (operation_name(demand).unwrap_or_default().to_owned(), number(&demand.amount));
                OpKind::Arithmetic { name, format: format.unwrap_or(Format::Double), count: flops.max(1.0), flops }
            }
            (word::LOADS | word::STORES, Some(array), Some(position)) if is_single => {
                items.push(Item::Access(self.program.accesses.len()));
                let access = Access {
                    array,
                    bytes: number(&demand.amount),
                    is_store: demand.resource == word::STORES,
                    may_alias: demand.has(word::MAY_ALIAS),
                    is_atomic: demand.has(word::ATOMIC),
                    home: place.home,
                    runs,
                    offset: position * &self.flow.data[array].element_bytes,
                    base: 0.0,
                    strides: Vec::new(),
                    is_random: false,
                    draw: 0,
                };
                let subscript = demand.has(word::INDIRECT).then(|| {
                    demand.arguments(word::AFTER).last().and_then(|id| self.results.get(&id.as_i64()?)).copied()
                });
                self.program.accesses.push(address::located(&self.program, access, subscript));
                OpKind::Access(self.program.accesses.len() - 1)
            }
            (resource @ (word::FLOPS | word::LOADS | word::STORES), ..) => {
                let (amount, tasks) = (total()?, number(&place.context.sum(&block.tasks)?) / runs);
                let (traits, element) =
                    (demand.traits.iter().map(|(name, _)| name.clone()).collect(), demand.element.as_ref().map(number));
                let bulk = Bulk {
                    is_flops: resource == word::FLOPS,
                    amount,
                    tasks,
                    traits,
                    element,
                    stride: demand.argument(word::STRIDE).map(number),
                };
                self.program.loops[place.home].bulk.extend((amount > 0.0).then_some(bulk));
                return Ok(());
            }
            (word::ALLOCATES | word::FREES | "resizes", ..) => return Ok(()),
            (other, ..) => {
                let error =
                    Error::new(format!("a hardware machine does not serve the resource `{other}`")).at(&block.site.at);
                return Err(error.help(
                    "it serves flops, loads, stores, intracomm and messages; an Aspen machine can define others",
                ));
            }
        };
        let sources: Vec<_> = demand.arguments(word::AFTER).filter_map(|id| self.results.get(&id.as_i64()?)).collect();
        let inputs: Vec<usize> =
            sources.iter().filter(|(owner, _)| *owner == place.home).map(|(_, position)| *position).collect();
        let home = &mut self.program.loops[place.home];
        home.ops.push(Op {
            kind,
            weight: runs / home.trips,
            has_outer_input: inputs.len() < sources.len(),
            inputs,
            is_guarded: place.is_guarded,
        });
        let position = home.ops.len() - 1;
        self.results.extend(whole(demand, word::ID).map(|id| (id, (place.home, position))));
        self.carried.extend(whole(demand, word::CARRIED).map(|source| (place.home, position, source)));
        Ok(())
    }
}

/// The trait that says which operation a use is: it follows the format. Hand-written uses have none.
fn operation_name(demand: &Demand) -> Option<&str> {
    let (name, argument) = demand.traits.get(1)?;
    (argument.is_none() && ![word::SIMD, word::FUSED].contains(&name.as_str())).then(|| word::source_name(name))
}
