//! Tells the results among the arrays that a device writes from its scratch data.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::extract::Run;
use crate::extract::memory::ObjectId;
use crate::extract::skeleton::{self, Access, Event, Node, Op, OpKind};
use crate::flow::Placement;
use crate::ir::{Expr, ExprKind, Program, Stmt, StmtKind, VarId, library};

/// Whether `array` is read for more than to update itself.
pub(super) fn feeds_others(nodes: &[Node], array: ObjectId) -> bool {
    let (mut inputs, mut loads, mut stores) = (HashMap::new(), HashSet::new(), [Vec::new(), Vec::new()]);
    skeleton::for_each(nodes, &mut |node| {
        let Node::Op(op) = node else { return };
        inputs.insert(op.id, node.inputs());
        match node.as_access() {
            Some(access) if access.is_store => stores[usize::from(access.object == array)].push(op.id),
            Some(access) if access.object == array => drop(loads.insert(op.id)),
            _ => {}
        }
    });
    let [for_others, for_itself] = stores.map(|mut waiting| {
        let mut needed = HashSet::new();
        while let Some(id) = waiting.pop() {
            waiting.extend(inputs.get(&id).into_iter().flatten().filter(|input| needed.insert(**input)));
        }
        needed
    });
    loads.iter().any(|load| for_others.contains(load) || !for_itself.contains(load))
}

/// The arrays that `statement` writes at the number of the thread. They differ with the number of threads.
pub(super) fn indexed_by_thread(statement: &Stmt) -> BTreeSet<VarId> {
    let names_thread = |expr: &Expr, numbers: &[VarId]| {
        expr.any(&|part| match &part.kind {
            ExprKind::Function(name) => library::plain_name(name) == "omp_get_thread_num",
            ExprKind::Variable(id) => numbers.contains(id),
            _ => false,
        })
    };
    let (mut numbers, mut arrays) = (Vec::new(), BTreeSet::new());
    statement.for_each(&mut |part| match &part.kind {
        StmtKind::Declare(id, Some((value, _))) if names_thread(value, &[]) => numbers.push(*id),
        _ => {}
    });
    statement.for_each_expr(&mut |expr| match &expr.kind {
        ExprKind::Assign { target, value, .. } if matches!(target.kind, ExprKind::Variable(_)) => {
            numbers.extend(target.root_variable().filter(|_| names_thread(value, &[])))
        }
        ExprKind::Assign { target, .. } if names_thread(target, &numbers) => arrays.extend(target.root_variable()),
        _ => {}
    });
    arrays
}

/// The stores of device regions to arrays that the host goes on to read, and that nothing copies back.
pub(super) struct Stranded<'a> {
    /// Each store on the device, with the name of its array and whether that is stranded.
    stores: Vec<(&'a Op, &'a str, bool)>,
}

impl<'a> Stranded<'a> {
    pub fn new(run: &'a Run) -> Self {
        let (mut stores, mut on_device) = (Vec::<(&Op, &Access)>::new(), HashSet::new());
        let (mut written, mut wanted, mut returned) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        skeleton::for_each(&run.nodes, &mut |node| match node {
            Node::Event(Event::Transfer { object, to_device: false, .. }, _) => drop(returned.insert(*object)),
            Node::Op(op @ Op { kind: OpKind::Access(access), .. }) => {
                match (on_device.contains(&op.id), access.is_store) {
                    (true, true) => {
                        written.insert(access.object);
                        stores.push((op, access));
                    }
                    (false, true) => drop(written.remove(&access.object)),
                    (false, false) => wanted.extend(written.get(&access.object).copied()),
                    (true, false) => {}
                }
            }
            _ if node.as_region().is_some_and(|region| region.placement == Placement::Device) => {
                skeleton::for_each(node.children()[0], &mut |inner| {
                    on_device.extend(if let Node::Op(op) = inner { Some(op.id) } else { None })
                })
            }
            _ => {}
        });
        let stores = stores.into_iter().map(|(op, Access { object, .. })| {
            (op, run.memory.object(*object).name.as_str(), wanted.contains(object) && !returned.contains(object))
        });
        Self { stores: stores.collect() }
    }

    /// Whether the assignment to `target` is one of them.
    pub fn holds(&self, program: &Program, target: &Expr) -> bool {
        let name = target.root_variable().map(|id| program.variable(id).name.as_str());
        let on_line: Vec<_> = self
            .stores
            .iter()
            .filter(|(op, ..)| op.at.line == target.at.line && op.at.file == target.at.file)
            .collect();
        // In a function that is called, an array may go by another name.
        let is_named = on_line.iter().any(|(_, array, _)| Some(*array) == name);
        !on_line.is_empty()
            && on_line.iter().all(|(_, array, is_stranded)| *is_stranded || (is_named && Some(*array) != name))
    }
}

/// What an array is recorded as. `runtime.c` leaves the device's values out of one that is called a host copy.
pub(super) fn label(name: &str, is_stranded: bool) -> String {
    if is_stranded { format!("the host copy of `{name}`") } else { name.to_owned() }
}
