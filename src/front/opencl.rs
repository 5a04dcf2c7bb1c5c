//! Turns OpenCL kernels into functions that run a whole launch.

use super::Linker;
use crate::error::{Error, Location, Result};
use crate::ir::{
    Api, Compute, Construct, Directive, Expr, ExprKind, Function, Independence, Loop, Sharing, Stmt, StmtKind, Type,
    VarId,
};

const AXES: [&str; 3] = ["x", "y", "z"];

/// The work-items of a launch, and of each group, along up to three axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch(Vec<(i64, i64)>);

impl std::str::FromStr for Launch {
    type Err = String;
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let sizes = |list: &str| {
            list.split(['x', ','])
                .map(|size| crate::sym::Number::parse(size.trim())?.to_i64().filter(|size| *size > 0))
                .collect::<Option<Vec<_>>>()
        };
        let both = text.split_once('/').and_then(|(global, local)| sizes(global).zip(sizes(local)));
        let (global, local) = both
            .filter(|(global, local)| global.len() == local.len() && global.len() <= AXES.len())
            .ok_or("write GLOBAL/LOCAL, such as 4096/256 or 1024x1024/16x16")?;
        let axes: Vec<_> = global.into_iter().zip(local).collect();
        match axes.iter().find(|(global, local)| global % local != 0) {
            Some((global, local)) => Err(format!("{global} is not a multiple of the group size {local}")),
            None => Ok(Self(axes)),
        }
    }
}

impl Linker {
    fn built_in(&self, name: &str, at: &Location) -> Expr {
        self.globals
            .get(name)
            .map_or(Expr::unknown(Type::LONG, at), |id| Expr::new(ExprKind::Variable(*id), Type::LONG, at))
    }

    /// Makes each kernel of `unit` a launch of its work-items.
    pub(super) fn launch_kernels(&mut self, unit: usize, launch: Option<&Launch>) -> Result<()> {
        let text = &self.program.units[unit].text;
        let is_kernel = |function: &Function| {
            let heading_end = function.span.start + text[function.span.start..].find('{').unwrap_or(0);
            text[..heading_end].rsplit([';', '}']).next().is_some_and(|heading| heading.contains("tremula_kernel"))
        };
        let kernels =
            self.program.functions.iter().filter(|(_, function)| function.span.unit == unit && is_kernel(function));
        for linked in kernels.map(|(linked, _)| linked.clone()).collect::<Vec<_>>() {
            let Some(item) = self.program.functions.shift_remove(&linked) else { continue };
            let launch = launch.ok_or_else(|| {
                Error::new("this kernel needs a launch size")
                    .at(&item.at)
                    .help("give it with --launch GLOBAL/LOCAL, such as --launch 4096/256")
            })?;
            let own = format!("{}_item", item.name);
            let whole = self.launcher(&item, &own, launch);
            self.program.functions.extend([(linked, whole), (own.clone(), Function { name: own, ..item })]);
        }
        Ok(())
    }

    fn launcher(&mut self, item: &Function, linked: &str, launch: &Launch) -> Function {
        let (at, first) = (&item.at, self.program.variables.len());
        let statement = |kind: StmtKind| Stmt { kind, span: item.span, at: at.clone() };
        let copies: Vec<_> = item.parameters.iter().map(|id| self.program.variable(*id).clone()).collect();
        let parameters: Vec<VarId> = (first..first + copies.len()).map(VarId).collect();
        let arguments = parameters
            .iter()
            .zip(&copies)
            .map(|(id, copy)| Expr::new(ExprKind::Variable(*id), copy.ty.clone(), at))
            .collect();
        self.program.variables.extend(copies);
        let mut body = statement(StmtKind::Evaluate(Expr::call(linked, arguments, Type::Void, at)));
        let (mut settings, mut gang_size) = (Vec::new(), Vec::new());
        for level in ["item", "group"] {
            for (position, axis) in AXES.into_iter().enumerate() {
                let (global, local) = launch.0.get(position).copied().unwrap_or((1, 1));
                let (index, count) =
                    (self.built_in(&format!("__{level}_{axis}"), at), self.built_in(&format!("__{level}s_{axis}"), at));
                let size = Expr::integer(if level == "item" { local } else { global / local }, at);
                gang_size.extend((level == "item").then(|| size.clone()));
                let start = statement(StmtKind::Evaluate(index.clone().assign(None, Expr::integer(0, at))));
                settings.extend([statement(StmtKind::Evaluate(count.clone().assign(None, size))), start]);
                if position < launch.0.len() {
                    let nest = statement(StmtKind::Loop(Box::new(Loop::counting(index, count, body))));
                    let sharing = Sharing {
                        independence: Independence::Asserted,
                        threads: true,
                        lanes: true,
                        collapse: 1,
                        chunk: None,
                        on_demand: false,
                        tile: Vec::new(),
                    };
                    let directive = Directive {
                        sharing: Some(sharing),
                        ..Directive::new(Api::OpenAcc, Construct::Plain, item.span, at)
                    };
                    body = statement(StmtKind::Directed(Box::new(directive), Some(Box::new(nest))));
                }
            }
        }
        let region = Directive {
            gang_size,
            maps_all_arrays: false,
            ..Directive::new(Api::OpenAcc, Construct::Compute(Compute::Device), item.span, at)
        };
        settings.push(statement(StmtKind::Directed(Box::new(region), Some(Box::new(body)))));
        Function {
            name: item.name.clone(),
            parameters,
            result: Type::Void,
            body: Ok(statement(StmtKind::Block(settings))),
            span: item.span,
            at: at.clone(),
        }
    }
}
