//! The names that an application and its imports define.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::aspen::{self, Declaration, DeclarationKind, Document, Expr, Kernel, Model, StatementKind, vocabulary};
use crate::error::{Error, Location, Result};
use crate::sym::Number;

/// Values that the user gives to parameters, by name.
pub type Settings = BTreeMap<String, Number>;

/// How many models one application may import, repeats counted.
const MOST_IMPORTS: usize = 1_000;

/// A definition, and the prefix under which the names in it are looked up first.
#[derive(Clone, Debug)]
pub(super) struct Scoped<T> {
    pub namespace: String,
    pub item: T,
}

/// A model with its imports loaded.
#[derive(Clone, Debug)]
pub struct Application {
    model: Arc<Model>,
    entry: String,
    pub(super) values: IndexMap<String, Scoped<Declaration>>,
    pub(super) data: IndexMap<String, Scoped<Declaration>>,
    pub(super) kernels: Arc<IndexMap<String, Scoped<Kernel>>>,
    imports: usize,
}

/// A parameter with the value in use.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Parameter {
    /// The name that `-p` takes.
    pub name: String,
    /// Its value, if it has one.
    pub value: Option<f64>,
}

/// What a parameter that depends on data stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OpenKind {
    /// The mean number of trips of a loop.
    Trips,
    /// The probability of a branch.
    Odds,
    /// An amount, such as the bytes of a transfer.
    Amount,
}

/// Something that extraction could not settle.
#[derive(Clone, Debug)]
pub struct Note {
    /// The line that it concerns.
    pub at: Location,
    /// What was assumed.
    pub message: String,
    /// The parameter that stands for it, if any.
    pub open: Option<(String, OpenKind)>,
}

impl Application {
    /// Loads the imports of `model`, which are relative to the file that it was read from.
    pub fn new(model: Model) -> Result<Self> {
        let (values, data, kernels) = Default::default();
        let mut application = Self {
            model: Arc::new(model.clone()),
            entry: vocabulary::MAIN.to_owned(),
            values,
            data,
            kernels,
            imports: 0,
        };
        application.add(model, "", &mut Vec::new())?;
        match application.flag(vocabulary::FORMAT) {
            Some(version) if version > vocabulary::FORMAT_VERSION => {
                let message = format!(
                    "this model has format {version}, and this release reads up to {}",
                    vocabulary::FORMAT_VERSION
                );
                Err(Error::new(message)
                    .at(&application.model.source.0)
                    .help("upgrade tremula, or generate the model again"))
            }
            _ => Ok(application),
        }
    }

    /// Reads an application model.
    pub fn read(path: &Path) -> Result<Self> {
        Self::new(read_model(path)?)
    }

    /// Starts from `kernel` instead of `main`.
    pub fn with_entry(mut self, kernel: &str) -> Result<Self> {
        let name = [kernel.to_owned(), vocabulary::model_name(kernel)]
            .into_iter()
            .find(|name| self.kernels.contains_key(name));
        self.entry = name.ok_or_else(|| Error::unknown("kernel", kernel, self.kernel_names()))?;
        Ok(self)
    }

    /// Also knows the declarations of a machine. Where both define a name, the application's holds.
    pub fn with_machine(&self, declarations: &[Declaration]) -> Result<Self> {
        let mut joined = self.clone();
        joined.values.clear();
        joined.declare(declarations, "", &mut Vec::new())?;
        joined.values.extend(self.values.clone());
        Ok(joined)
    }

    /// The top-level model as written.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The kernel that it starts from.
    pub fn entry(&self) -> &str {
        &self.entry
    }

    /// The kernels that can be an entry.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.keys().map(String::as_str).filter(|name| *name != vocabulary::NOTES)
    }

    /// Whether it was extracted from source, and so follows the generated format.
    pub fn is_generated(&self) -> bool {
        self.flag(vocabulary::FORMAT).is_some()
    }

    /// The value of one of the format's own params.
    pub fn flag(&self, name: &str) -> Option<i64> {
        match &self.values.get(name)?.item.kind {
            DeclarationKind::Param(Expr::Number(value), _) => value.to_i64(),
            _ => None,
        }
    }

    /// The model's names for the parameters that a user can set.
    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        let params = self.values.iter().filter(|(_, value)| matches!(value.item.kind, DeclarationKind::Param(..)));
        params.map(|(name, _)| name.as_str()).filter(|name| !name.starts_with("tremula_"))
    }

    /// The model's name for the parameter that the user calls `name`.
    pub fn parameter_called(&self, name: &str) -> Result<&str> {
        let own = self.values.get_key_value(name).filter(|(_, value)| {
            matches!(value.item.kind, DeclarationKind::Param(..)) && !name.starts_with("tremula_")
        });
        let found = own
            .map(|(known, _)| known.as_str())
            .or_else(|| self.parameter_names().find(|known| vocabulary::source_name(known) == name));
        found.ok_or_else(|| Error::unknown("parameter", name, self.parameter_names().map(vocabulary::source_name)))
    }

    /// Those of `settings` that name a parameter of its own.
    pub fn with_own_settings(&self, settings: &Settings) -> Settings {
        settings
            .iter()
            .filter(|(name, _)| self.parameter_called(name).is_ok())
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// The top-level model with `settings` written into it, so that it needs them no longer.
    pub fn model_with(&self, settings: &Settings) -> Result<Model> {
        let mut model = self.model().clone();
        for (given_name, value) in settings {
            let name = self.parameter_called(given_name)?;
            let value = Expr::from(&crate::sym::Poly::from(value.clone()));
            match model
                .declarations
                .iter_mut()
                .rfind(|declaration| declaration.name == name)
                .map(|declaration| &mut declaration.kind)
            {
                Some(DeclarationKind::Param(old, _)) => *old = value,
                _ => model.declarations.push(Declaration::new(name, DeclarationKind::Param(value, None))),
            }
            let is_about = |item: &aspen::Trait| item.argument == Some(Expr::Name(name.to_owned()));
            for notes in model.kernels.iter_mut().filter(|kernel| kernel.name == vocabulary::NOTES) {
                notes.body.retain(|note| !matches!(&note.kind, StatementKind::Execute(_, uses) if uses.iter().flat_map(|usage| &usage.traits).any(is_about)));
            }
        }
        model.kernels.retain(|kernel| kernel.name != vocabulary::NOTES || !kernel.body.is_empty());
        Ok(model)
    }

    /// What extraction assumed.
    pub fn notes(&self) -> Vec<Note> {
        let blocks = self.kernels.get(vocabulary::NOTES).into_iter().flat_map(|kernel| &kernel.item.body);
        let note = |statement: &aspen::Statement| {
            let (StatementKind::Execute(_, uses), Some(label)) = (&statement.kind, &statement.label) else {
                return None;
            };
            let at = Location::from_label(label)?;
            let open = uses.iter().flat_map(|usage| &usage.traits).find_map(|item| {
                match (item.name.as_str(), &item.argument) {
                    (vocabulary::ASSUMED_TRIPS, Some(Expr::Name(name))) => Some((name.clone(), OpenKind::Trips)),
                    (vocabulary::ASSUMED_ODDS, Some(Expr::Name(name))) => Some((name.clone(), OpenKind::Odds)),
                    (vocabulary::ASSUMED_AMOUNT, Some(Expr::Name(name))) => Some((name.clone(), OpenKind::Amount)),
                    _ => None,
                }
            });
            Some(Note { message: label.strip_prefix(&format!("{at}: ")).unwrap_or(label).to_owned(), at, open })
        };
        blocks.filter_map(note).collect()
    }

    fn add(&mut self, model: Model, namespace: &str, importers: &mut Vec<PathBuf>) -> Result<()> {
        self.declare(&model.declarations, namespace, importers)?;
        for kernel in model.kernels {
            Arc::make_mut(&mut self.kernels).insert(
                format!("{namespace}{}", kernel.name),
                Scoped { namespace: namespace.to_owned(), item: kernel },
            );
        }
        Ok(())
    }

    fn declare(&mut self, declarations: &[Declaration], namespace: &str, importers: &mut Vec<PathBuf>) -> Result<()> {
        // Imports come first, so that the importer's `param m.x` replaces the imported one wherever it stands.
        let is_import = |declaration: &&Declaration| matches!(declaration.kind, DeclarationKind::Import(..));
        for declaration in
            declarations.iter().filter(is_import).chain(declarations.iter().filter(|item| !is_import(item)))
        {
            let scoped = |kind: DeclarationKind| Scoped {
                namespace: namespace.to_owned(),
                item: Declaration { kind, ..declaration.clone() },
            };
            let name = format!("{namespace}{}", declaration.name);
            match &declaration.kind {
                DeclarationKind::Data(..) => {
                    drop(self.data.insert(declaration.name.clone(), scoped(declaration.kind.clone())))
                }
                DeclarationKind::Enum(members) => self.values.extend((0..).zip(members).map(|(value, member)| {
                    (format!("{namespace}{member}"), scoped(DeclarationKind::Param(Expr::from(value), None)))
                })),
                DeclarationKind::Import(path, bindings) => {
                    self.import(declaration, path, &name, importers)
                        .map_err(|error| error.at(&declaration.source.0))?;
                    let bound = bindings.iter().map(|(param, value)| {
                        (format!("{name}.{param}"), scoped(DeclarationKind::Param(value.clone(), None)))
                    });
                    self.values.extend(bound);
                }
                other => drop(self.values.insert(name, scoped(other.clone()))),
            }
        }
        Ok(())
    }

    fn import(
        &mut self,
        declaration: &Declaration,
        path: &str,
        name: &str,
        importers: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let path = Path::new(&*declaration.source.0.file).with_file_name(path);
        let identity = path
            .canonicalize()
            .map_err(|cause| Error::io("import", &path, cause).help("the path is relative to the importing file"))?;
        self.imports += 1;
        if importers.contains(&identity) {
            return Err(
                Error::new(format!("{} imports itself", path.display())).help("remove one `import` of the cycle")
            );
        } else if self.imports > MOST_IMPORTS {
            return Err(Error::new(format!("the imports exceed the limit of {MOST_IMPORTS} models")));
        }
        let model = read_model(&path)?;
        if model.name != declaration.name {
            let message = format!("{} holds the model `{}`, not `{}`", path.display(), model.name, declaration.name);
            return Err(Error::new(message).help(format!("write `import {}`", model.name)));
        }
        importers.push(identity);
        self.add(model, &format!("{name}."), importers)?;
        importers.pop();
        Ok(())
    }
}

fn read_model(path: &Path) -> Result<Model> {
    match aspen::read(path)? {
        Document::Model(model) => Ok(model),
        Document::Machine { .. } => Err(Error::new("this file describes a machine, not an application")
            .at(&Location::of_file(path))
            .help("give it after -m, or open it with `tremula machine show`")),
    }
}

/// Finds `name` in `namespace`, then in each namespace around it.
pub(super) fn look_up<'a, T>(
    table: &'a IndexMap<String, T>,
    namespace: &str,
    name: &str,
) -> Option<(&'a String, &'a T)> {
    let nested = namespace
        .rmatch_indices('.')
        .find_map(|(dot, _)| table.get_key_value(&format!("{}{name}", &namespace[..=dot])));
    nested.or_else(|| table.get_key_value(name))
}
