//! Machines written in Aspen: which component serves a resource, and how many of it there are.

use std::path::Path;

use crate::aspen::{self, Component, Declaration, Document, Expr, Member, Resource};
use crate::error::{Error, Location, Result};

/// How many components a machine's tree may have.
const MOST_COMPONENTS: usize = 100_000;

/// An Aspen machine model.
#[derive(Clone, Debug)]
pub struct AspenMachine {
    /// Its params.
    pub declarations: Vec<Declaration>,
    components: Vec<Component>,
    root: usize,
}

/// A component of the tree, with the multiplicities on the path from the root to it.
#[derive(Clone, Debug)]
pub struct Server<'a> {
    /// The component.
    pub component: &'a Component,
    /// The factors of the number of its instances.
    pub multiplicities: Vec<&'a Expr>,
}

impl<'a> Server<'a> {
    /// How it serves `name`, if it does.
    pub fn resource(&self, name: &str) -> Option<&'a Resource> {
        self.component.members.iter().find_map(|member| match member {
            Member::Resource(resource) if resource.name == name => Some(resource),
            _ => None,
        })
    }
}

impl AspenMachine {
    /// Reads a machine model. Its last `machine` is the root.
    pub fn read(path: &Path) -> Result<Self> {
        let whole_file = Location::of_file(path);
        let Document::Machine { declarations, components } = aspen::read(path)? else {
            return Err(Error::new("this file describes an application, not a machine")
                .at(&whole_file)
                .help("give it as the input, and a machine after -m"));
        };
        let root = components.iter().rposition(|component| component.kind == "machine");
        let root = root.ok_or_else(|| {
            Error::new("this file has no `machine`").at(&whole_file).help("give the file that includes it")
        })?;
        let machine = Self { declarations, components, root };
        machine.servers(None)?;
        Ok(machine)
    }

    /// The name of its root.
    pub fn name(&self) -> &str {
        &self.components[self.root].name
    }

    /// It as a document.
    pub fn document(&self) -> Document {
        Document::Machine { declarations: self.declarations.clone(), components: self.components.clone() }
    }

    /// The names of its sockets, in order.
    pub fn sockets(&self) -> Result<Vec<&str>> {
        let sockets = self
            .servers(None)?
            .into_iter()
            .filter(|server| server.component.kind == "socket")
            .map(|server| server.component.name.as_str());
        Ok(sockets.collect::<indexmap::IndexSet<_>>().into_iter().collect())
    }

    /// The socket that the user asks for, or the only one.
    pub fn socket<'a>(&'a self, wanted: Option<&str>) -> Result<Option<&'a str>> {
        let sockets = self.sockets()?;
        match (wanted, sockets.as_slice()) {
            (Some(name), _) => sockets
                .iter()
                .find(|socket| **socket == name)
                .map(|socket| Some(*socket))
                .ok_or_else(|| Error::unknown("socket", name, &sockets)),
            (None, [] | [_]) => Ok(sockets.first().copied()),
            (None, _) => Err(Error::new(format!("the machine `{}` has several sockets", self.name()))
                .help(format!("choose one with --socket: {}", sockets.join(", ")))),
        }
    }

    /// Its components depth first, each before its parts, without the sockets other than `socket`.
    pub fn servers(&self, socket: Option<&str>) -> Result<Vec<Server<'_>>> {
        let mut found = Vec::new();
        let mut pending = vec![(Server { component: &self.components[self.root], multiplicities: Vec::new() }, 0)];
        while let Some((server, depth)) = pending.pop() {
            let at = &server.component.source.0;
            if depth > self.components.len() || found.len() > MOST_COMPONENTS {
                return Err(Error::new(format!(
                    "the component `{}` contains itself, or the machine has more than {MOST_COMPONENTS} parts",
                    server.component.name
                ))
                .at(at));
            }
            for member in server.component.members.iter().rev() {
                let Member::Part(kind, count, name) = member else { continue };
                let part = self.components.iter().rfind(|component| component.name == *name && component.kind == *kind);
                let of_kind =
                    self.components.iter().filter(|component| component.kind == *kind).map(|component| &component.name);
                let component = part.ok_or_else(|| Error::unknown(kind, name, of_kind).at(at))?;
                if kind != "socket" || socket.is_none_or(|socket| socket == name) {
                    pending.push((
                        Server {
                            component,
                            multiplicities: server.multiplicities.iter().copied().chain(count).collect(),
                        },
                        depth + 1,
                    ));
                }
            }
            found.push(server);
        }
        Ok(found)
    }
}
