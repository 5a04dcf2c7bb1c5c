//! Makes every loop part of exactly one region, unless it only repeats regions.

use super::skeleton::{self, Event, Node, Region, Scope, ScopeKind};
use crate::flow::Placement;

pub(super) fn mark(nodes: &mut Vec<Node>) {
    *nodes = std::mem::take(nodes).into_iter().flat_map(marked).collect();
}

fn marked(mut node: Node) -> Vec<Node> {
    let holds_region = node.children().into_iter().any(|body| {
        skeleton::any(body, &|inner| inner.as_region().is_some() || matches!(inner, Node::Event(Event::Repeats(_), _)))
    });
    let placement = node.as_region().map(|region| region.placement);
    match node {
        // A scop around parallel regions adds nothing to them.
        Node::Scope(mut scope) if placement == Some(Placement::Scop) && holds_region => {
            mark(&mut scope.body);
            scope.body
        }
        Node::Loop(ref nest) if !holds_region => {
            let is_parallel = skeleton::any(
                std::slice::from_ref(&node),
                &|inner| matches!(inner, Node::Loop(nest) if nest.sharing.is_parallel()),
            );
            let kind = ScopeKind::Region(Region::new(if is_parallel { Placement::Threads } else { Placement::Serial }));
            vec![Node::Scope(Box::new(Scope { kind, span: nest.span, at: nest.at.clone(), body: vec![node] }))]
        }
        _ => {
            node.children_mut().into_iter().for_each(if placement.is_some() { unmark } else { mark });
            vec![node]
        }
    }
}

/// Dissolves the regions inside a region.
fn unmark(nodes: &mut Vec<Node>) {
    for mut node in std::mem::take(nodes) {
        node.children_mut().into_iter().for_each(unmark);
        match node {
            Node::Scope(scope) if matches!(scope.kind, ScopeKind::Region(_)) => nodes.extend(scope.body),
            other => nodes.push(other),
        }
    }
}
