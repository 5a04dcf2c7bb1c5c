//! What standard functions count as, and what they do to values.

use super::Interpreter;
use super::place::Place;
use crate::aspen::vocabulary;
use crate::error::Result;
use crate::extract::memory::{Known, Pointer, Provenance, Value};
use crate::extract::skeleton::{self, Event, Node, OpId, OpKind, Probe, Sharing, Site};
use crate::extract::symbols::{Meaning, Origin, Parameter};
use crate::ir::{Expr, ExprKind, Type, library};
use crate::sym::{Cond, Function, Poly};

impl Interpreter<'_> {
    pub(super) fn library_call(
        &mut self,
        call: &Expr,
        linked: &str,
        arguments: &[Expr],
        values: &[Value],
    ) -> Result<Value> {
        let name = library::plain_name(linked).trim_start_matches("__builtin_");
        let pointer = |place: usize| match values.get(place).map(|value| &value.known) {
            Some(Known::Pointer(pointer)) => Some(pointer.clone()),
            _ => None,
        };
        let sources: Vec<_> = values.iter().map(|value| value.source).collect();
        if let Some(text) = linked.strip_suffix("@caveat") {
            self.note(&call.at, text.to_owned());
            return Ok(Value::NOTHING);
        } else if let Some((stem, ty)) = library::math(name) {
            let source = self.math_ops(call, (stem, &ty), library::is_inline(linked), values);
            self.forget_outputs(arguments, values, false, call)?;
            return Ok(Value { known: self.exact_math(stem, values), source });
        } else if let Some(factors) =
            library::allocation(name).filter(|factors| factors.iter().all(|place| *place < values.len()))
        {
            let bytes = factors.iter().fold(Poly::int(1), |bytes, place| bytes * self.number(&values[*place]));
            return Ok(self.allocate(call, bytes, pointer(0).filter(|_| name == "realloc")));
        } else if self.message_passing(call, name, arguments, values)? {
            return Ok(Value::number(Poly::ZERO));
        } else if self.runtime_transfer(call, name, values)? {
            return Ok(values.first().cloned().unwrap_or(Value::NOTHING));
        }
        Ok(match (name, values) {
            _ if library::rearrangement(name).is_some() => Value::from_source(sources.into_iter().flatten().last()),
            _ if library::is_exit(name) => {
                self.set_jumping(super::Jump::Exit, Cond::Always(true));
                Value::NOTHING
            }
            _ if library::is_release(name) => {
                pointer(0).into_iter().for_each(|freed| self.event(Event::Frees(freed.object), &call.at));
                Value::NOTHING
            }
            _ if library::is_number_parser(name) => {
                Value::number(self.reading(call, arguments.first().and_then(argument_position)))
            }
            ("posix_memalign", [_, _, bytes]) => {
                let bytes = self.number(bytes);
                let block = self.allocate(call, bytes, None);
                self.christen(&block, |this| this.name_of(&arguments[0]));
                pointer(0).into_iter().try_for_each(|pointer| {
                    self.write(&Place { pointer, source: None }, block.clone(), &Type::Void.pointer(), &call.at)
                })?;
                Value::number(Poly::ZERO)
            }
            ("memcpy" | "memmove" | "memset", [target, _, bytes]) => {
                let bytes = self.number(bytes);
                self.fill(call, arguments, pointer(0), pointer(1).filter(|_| name != "memset"), &bytes)?;
                target.clone()
            }
            ("expect" | "assume_aligned", [first, ..]) => first.clone(),
            ("abs" | "labs" | "llabs", [value]) => {
                let number = self.number(value);
                Value {
                    known: Known::Number(number.greatest(&-&number)),
                    source: self.arithmetic_op(vocabulary::ADD, &call.ty, 0, &sources, &call.at),
                }
            }
            ("min" | "max", [a, b]) if self.is_modelling || library::is_system(linked) => Value {
                known: if call.ty.is_floating() && !self.is_modelling {
                    Known::Nothing
                } else {
                    Known::Number(
                        if name == "min" { Function::Min } else { Function::Max }.of(&[self.number(a), self.number(b)]),
                    )
                },
                source: self.arithmetic_op(vocabulary::SELECT, &call.ty, 0, &sources, &call.at),
            },
            ("modulo", [a, b]) if library::is_system(linked) => {
                let (a, b) = (self.number(a), self.number(b));
                let known = if b.is_zero() { Known::Nothing } else { self.bounded(&a - &(&b * &a.floor_div(&b))) };
                Value { known, source: self.arithmetic_op(vocabulary::MULTIPLY, &call.ty, 0, &sources, &call.at) }
            }
            ("omp_set_num_threads", [count]) => {
                let count = self.number(count);
                self.threads = self.symbols.is_invariant(&count).then_some(count);
                Value::NOTHING
            }
            ("omp_get_thread_num", []) => Value::number(self.symbols.value(Meaning::Thread(false))),
            ("omp_get_num_threads" | "omp_get_max_threads", []) => {
                Value::number(self.symbols.value(Meaning::Thread(true)))
            }
            _ if library::is_system(linked) || linked.starts_with("__") || library::is_standard(name) => {
                let is_input = name.ends_with("scanf") || matches!(name, "fread" | "read");
                if is_input || !library::only_reads(name) {
                    self.forget_outputs(arguments, values, is_input, call)?;
                }
                if does_unseen_work(name, arguments, values) {
                    self.note(&call.at, format!("the work of the library function `{name}` is left out"));
                }
                let source = self.opaque_op(call, name, values);
                match &call.ty {
                    Type::Real(_) => Value::from_source(source),
                    _ if name.contains("rand") => {
                        Value { known: Known::Number(self.symbols.value(Meaning::Computed)), source }
                    }
                    _ => Value::number(self.symbols.value(Meaning::Status)),
                }
            }
            _ => {
                self.note(&call.at, format!("the body of `{name}` is not in the files given, so its work is left out"));
                self.unseen_call(call, name, arguments, values)
            }
        })
    }

    /// The operations that a compiler makes of a math function. Together they are one flop.
    fn math_ops(&mut self, call: &Expr, (stem, ty): (&str, &Type), is_inline: bool, values: &[Value]) -> Option<OpId> {
        let (sources, flops): (Vec<_>, _) =
            (values.iter().map(|value| value.source).collect(), i64::from(!call.is_literal()));
        let exponent = match values.get(1).map(|value| &value.known) {
            Some(Known::Number(exponent)) if stem == "pow" => {
                exponent.as_i64().filter(|power| *power == 2 || (is_inline && *power > 2))
            }
            _ => None,
        };
        let name = match stem {
            _ if exponent.is_some() => vocabulary::MULTIPLY,
            "fmax" if is_inline => vocabulary::GREATEST,
            "fmin" if is_inline => vocabulary::LEAST,
            _ => stem,
        };
        // A whole power is made by squaring.
        let further = exponent.map_or(0, |power| power.ilog2() + power.count_ones() - 2);
        let first = self.arithmetic_op(name, ty, flops, &sources, &call.at);
        (0..further).fold(first, |last, _| self.arithmetic_op(name, ty, 0, &[last], &call.at))
    }

    /// Marks a call inside a loop whose time the model cannot know.
    pub(super) fn opaque_op(&mut self, call: &Expr, name: &str, values: &[Value]) -> Option<OpId> {
        let sources: Vec<_> = values.iter().map(|value| value.source).collect();
        let kind = OpKind::Arithmetic { name: name.to_owned(), ty: Type::Void, flops: 0 };
        (self.loop_depth > 0).then(|| self.op(kind, &sources, &call.at))
    }

    /// The value of a math function whose arguments are sizes.
    fn exact_math(&mut self, stem: &str, values: &[Value]) -> Known {
        let sizes = values.iter().map(|value| match &value.known {
            Known::Number(poly)
                if self.symbols.is_invariant(poly) || poly.is_integral() || matches!(stem, "floor" | "ceil") =>
            {
                Some(poly.clone())
            }
            _ => None,
        });
        let half = Poly::int(1).over(&Poly::int(2));
        let exact = match (stem, sizes.collect::<Option<Vec<_>>>().as_deref()) {
            ("floor", Some([x])) => x.floor(),
            ("ceil", Some([x])) => x.ceil(),
            ("round", Some([x])) if self.symbols.is_invariant(x) => (x + &half).floor(),
            ("fabs", Some([x])) => x.greatest(&-x),
            ("fmin", Some([x, y])) => x.least(y),
            ("fmax", Some([x, y])) => x.greatest(y),
            ("sqrt", Some([x])) if self.symbols.is_invariant(x) => x.raised_to(&half),
            ("pow", Some([x, y])) if self.symbols.is_invariant(x) => x.raised_to(y),
            ("log2", Some(x @ [size])) if self.symbols.is_invariant(size) => Function::Log2.of(x),
            ("log", Some(x @ [size])) if self.symbols.is_invariant(size) => Function::Log.of(x),
            _ => return Known::Nothing,
        };
        let is_undefined = exact.as_number().is_none() && exact.symbols().is_empty();
        if is_undefined { Known::Nothing } else { self.bounded(exact) }
    }

    fn allocate(&mut self, call: &Expr, bytes: Poly, resized: Option<Pointer>) -> Value {
        let object = resized.map_or_else(|| self.occasional_object(call, "heap", Provenance::Heap), |old| old.object);
        let block = self.memory.object_mut(object);
        if block.origin == Provenance::Heap {
            block.bytes = Some(bytes).filter(|bytes| self.symbols.is_invariant(bytes));
        }
        self.event(Event::Allocates(object, None), &call.at);
        Known::Pointer(Pointer::to(object)).into()
    }

    /// The parameter for a number that `expr` reads, to be named by the variable that keeps it.
    pub(super) fn reading(&mut self, expr: &Expr, argument: Option<usize>) -> Poly {
        let occasion = self.occasion(expr);
        let name = argument.map_or_else(|| format!("input_{}", expr.at.line), |position| format!("argv_{position}"));
        let parameter = Parameter { named_at_depth: usize::MAX, ..Parameter::new(&name, None, Origin::Read(argument)) };
        Poly::symbol(
            self.readings.entry(occasion).or_insert_with(|| self.symbols.create(Meaning::Parameter(parameter))),
        )
    }

    /// Scalars whose addresses are passed get new values: sizes if the function reads input.
    pub(super) fn forget_outputs(
        &mut self,
        arguments: &[Expr],
        values: &[Value],
        is_input: bool,
        call: &Expr,
    ) -> Result<()> {
        for (argument, value) in arguments.iter().zip(values) {
            let (Known::Pointer(pointer), Some(ty)) = (&value.known, without_casts(argument).ty.target()) else {
                continue;
            };
            let place = Place { pointer: pointer.clone(), source: None };
            match ty {
                _ if pointer.is_element || matches!(argument.kind, ExprKind::Literal(_)) => {
                    self.memory.forget(pointer.object, |_, slot| slot.is_element)
                }
                Type::Integer(2.., _)
                    if is_input
                        && (self.loop_depth == 0 || arguments.first().and_then(argument_position).is_some()) =>
                {
                    let size = Value::number(self.reading(argument, arguments.first().and_then(argument_position)));
                    self.christen(&size, |this| this.name_of_place(pointer, argument));
                    self.write(&place, size, ty, &call.at)?;
                }
                Type::Record(_) if is_input => {
                    self.memory.forget(pointer.object, |_, _| true);
                    self.memory.object_mut(pointer.object).is_set_elsewhere = true;
                }
                _ => self.write(&place, Value::NOTHING, ty, &call.at)?,
            }
        }
        Ok(())
    }

    /// `memcpy` or `memset`: a vector loop over an array, or the assignment of one record.
    fn fill(
        &mut self,
        call: &Expr,
        arguments: &[Expr],
        target: Option<Pointer>,
        source: Option<Pointer>,
        bytes: &Poly,
    ) -> Result<()> {
        let Some(target) = target else { return Ok(()) };
        let ty = without_casts(&arguments[0]).ty.target().map_or(Type::Void, |ty| ty.element().clone());
        let size = self.size_of(&ty)?;
        let is_single = !target.is_element && *bytes == size && !matches!(ty, Type::Void);
        let (ty, size) = match bytes.divide_exactly(&size) {
            Some(count) if count.is_integral() && !matches!(ty, Type::Void) => (ty, size),
            _ if bytes.over(&Poly::int(8)).is_integral() => (Type::LONG, Poly::int(8)),
            _ => (Type::CHAR, Poly::int(1)),
        };
        let index = self.symbols.create(Meaning::Index);
        let at = |pointer: &Pointer| Place {
            pointer: if is_single {
                pointer.clone()
            } else {
                Pointer { is_element: true, is_distinct: true, ..pointer.advanced(&(&size * &Poly::symbol(&index))) }
            },
            source: None,
        };
        let ((), body) = self.capture(|this| {
            let value = source
                .map_or(Ok(Value::NOTHING), |source| this.read(&at(&source), &Expr::unknown(ty.clone(), &call.at)))?;
            this.write(&at(&target), value, &ty, &call.at)
        })?;
        let sharing = Sharing { lanes: true, ..Sharing::SERIAL };
        let (trips, span, at) = (bytes.over(&size), call.span.unwrap_or_default(), call.at.clone());
        let site = arguments.get(2).and_then(|length| {
            Site::after(length, length.span.zip(size.as_i64()).map(|(span, size)| Probe::Elements(span, size)))
        });
        self.nodes.push(Node::Loop(Box::new(skeleton::Loop {
            site,
            index,
            name: "element".to_owned(),
            trips,
            test: None,
            sharing,
            scalars: Vec::new(),
            body,
            label: None,
            span,
            at,
        })));
        Ok(())
    }
}

/// Whether a function of the system's runs the program's code, is a vector intrinsic, or computes on floating arrays.
fn does_unseen_work(name: &str, arguments: &[Expr], values: &[Value]) -> bool {
    let is_plumbing = library::is_standard(name) || matches!(name, "fread" | "read" | "signal" | "prefetch");
    let is_floating_array = |argument: &Expr| {
        !matches!(argument.kind, ExprKind::Address(ref place) if matches!(place.kind, ExprKind::Variable(_)))
            && without_casts(argument).ty.target().is_some_and(|target| target.element().is_floating())
    };
    !is_plumbing
        && (name.starts_with("_mm")
            || values.iter().any(|value| matches!(value.known, Known::Function(_)))
            || arguments.iter().any(is_floating_array))
}

pub(super) fn without_casts(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(inner) => without_casts(inner),
        _ => expr,
    }
}

/// The `k` of `argv[k]`.
fn argument_position(text: &Expr) -> Option<usize> {
    match &without_casts(text).kind {
        ExprKind::Element(list, position) if list.ty.target().is_some_and(|word| word.target().is_some()) => {
            position.constant(&|_| None)?.try_into().ok()
        }
        _ => None,
    }
}
