//! Writes the procedure through which C calls a Fortran one, with the parameters that the IR gives it.

use super::procedure::{Dummy, Passing, Procedure};
use crate::ir::{ADAPTER, Type};

fn spelling(ty: &Type) -> Option<String> {
    match ty {
        Type::Integer(bytes, _) => Some(format!("integer({bytes})")),
        Type::Real(bytes) => Some(format!("real({bytes})")),
        Type::Complex(bytes) => Some(format!("complex({bytes})")),
        _ => None,
    }
}

/// The parameters that stand for `dummy`, and their declarations.
fn declared(dummy: &Dummy, name: &str) -> Option<(Vec<String>, String)> {
    let ty = spelling(&dummy.ty).filter(|_| !dummy.is_optional)?;
    let extents: Vec<String> = (1..dummy.parameters.len()).map(|axis| format!("{name}_{axis}")).collect();
    let declaration = match dummy.passing {
        Passing::Value => format!("{ty}, value :: {name}\n"),
        Passing::Address => format!("{ty} :: {name}\n"),
        Passing::Elements => format!("{ty} :: {name}(*)\n"),
        Passing::ElementsAndExtents => format!("integer(8), value :: {0}\n{ty} :: {name}({0})\n", extents.join(", ")),
        Passing::Descriptor => return None,
    };
    Some(([name.to_owned()].into_iter().chain(extents).collect(), declaration))
}

/// `None` if a dummy has no counterpart in C. `module` is the one that holds the procedure.
pub(super) fn write(procedure: &Procedure, module: Option<&str>) -> Option<String> {
    let names: Vec<String> = (1..=procedure.dummies.len()).map(|position| format!("tremula_{position}")).collect();
    let (parameters, declarations): (Vec<Vec<String>>, String) =
        procedure.dummies.iter().zip(&names).map(|(dummy, name)| declared(dummy, name)).collect::<Option<_>>()?;
    let (name, parameters, arguments) = (&procedure.name, parameters.concat().join(", "), names.join(", "));
    let import = module.map(|module| format!("use {module}, only: {name}\n")).unwrap_or_default();
    Some(match &procedure.result {
        None => format!(
            "subroutine {ADAPTER}({parameters}) bind(c)\n{import}{declarations}call {name}({arguments})\nend subroutine\n"
        ),
        Some(result) => {
            let ty = spelling(&result.ty)?;
            let external = if module.is_none() { format!("{ty}, external :: {name}\n") } else { String::new() };
            format!(
                "{ty} function {ADAPTER}({parameters}) bind(c)\n{import}{declarations}{external}{ADAPTER} = {name}({arguments})\nend function\n"
            )
        }
    })
}
