//! Works out the type of each part of a syntax tree.

use cel::IdedExpr;
use cel::common::ast::operators::{EQUALS, NOT_EQUALS, OPT_SELECT};
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, MapExpr};

use super::syntax::{name_in, text_in};
use super::types::{Object, Type};
use super::{Fault, functions, literals, operators};
use crate::check::value::listed;
use crate::finding::did_you_mean;

/// The names of types are values too. The last three start longer names, such as `net.IP`.
const TYPE_NAMES: &str =
    "bool bytes double dyn int list map null_type optional_type string type uint google kubernetes net";

pub struct Environment {
    pub variable: &'static str,
    pub of_variable: Type,
    pub minor: u32,
    /// Whether a request's `resourceAttributes` have `fieldSelector` and `labelSelector`.
    pub has_selectors: bool,
}

/// A field of the variable, taken with a dot.
pub struct Read {
    pub field: String,
    /// By `has()` or `.?`, which do not fail if it is missing.
    pub is_careful: bool,
}

pub struct Checker {
    environment: Environment,
    /// The variables of the loops around the part in hand, innermost last.
    bound: Vec<(String, Type)>,
    /// The list that `format` takes may mix types, and no other.
    is_in_format: bool,
    pub reads: Vec<Read>,
}

impl Checker {
    pub fn new(environment: Environment) -> Self {
        Self { environment, bound: Vec::new(), is_in_format: false, reads: Vec::new() }
    }

    pub fn type_of(&mut self, part: &IdedExpr) -> Result<Type, Fault> {
        match &part.expr {
            Expr::Literal(LiteralValue::Boolean(_)) => Ok(Type::Bool),
            Expr::Literal(LiteralValue::String(_)) => Ok(Type::Text),
            Expr::Literal(LiteralValue::Int(_) | LiteralValue::UInt(_) | LiteralValue::Double(_)) => Ok(Type::Number),
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Ok(Type::Unknown),
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) => {
                let field = self.select(&select.operand, &select.field, select.test)?;
                Ok(if select.test { Type::Bool } else { field })
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(expanded) => self.expanded_loop(expanded),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
        }
    }

    fn declared(&self, name: &str) -> Option<Type> {
        match self.bound.iter().rfind(|(bound, _)| bound == name) {
            Some((_, of_bound)) => Some(of_bound.clone()),
            None if name.trim_start_matches('.') == self.environment.variable => {
                Some(self.environment.of_variable.clone())
            }
            None => None,
        }
    }

    fn variable(&self, name: &str) -> Result<Type, Fault> {
        if let Some(declared) = self.declared(name) {
            return Ok(declared);
        }
        if TYPE_NAMES.split(' ').any(|known| known == name.trim_start_matches('.')) {
            return Ok(Type::Unknown);
        }
        let only = self.environment.variable;
        let help = did_you_mean(name, self.bound.iter().map(|(bound, _)| bound.as_str()).chain([only]))
            .unwrap_or_else(|| format!("only `{only}` is known here, and a string needs quotes"));
        Err(Fault::new(format!("there is no variable `{name}`"), help))
    }

    fn select(&mut self, operand: &IdedExpr, field: &str, is_careful: bool) -> Result<Type, Fault> {
        if name_in(operand) == Some(self.environment.variable) {
            self.reads.push(Read { field: field.to_owned(), is_careful });
        }
        let whole = self.type_of(operand)?;
        self.field_of(&whole, field)
    }

    fn field_of(&self, whole: &Type, field: &str) -> Result<Type, Fault> {
        match whole {
            Type::Unknown => Ok(Type::Unknown),
            Type::Dyn | Type::Claim => Ok(Type::Dyn),
            Type::Map(value) => Ok(Type::clone(value)),
            Type::Optional(inner) => self.field_of(inner, field).map(Type::optional),
            Type::Object(object) => self.field_of_object(*object, field),
            _ => Err(Fault::new(
                format!("{whole} has no field `{field}`"),
                "take it out, or call it if it is a function",
            )),
        }
    }

    fn field_of_object(&self, object: Object, field: &str) -> Result<Type, Fault> {
        let fields = object.fields();
        let names = || fields.iter().map(|(name, _)| *name);
        match fields.iter().find(|(name, _)| *name == field) {
            Some((_, Type::Object(Object::Selector))) if !self.environment.has_selectors => Err(Fault::new(
                format!("`{field}` needs the feature gate `AuthorizeWithSelectors`, which comes with 1.31"),
                "turn the gate on, or do without the field",
            )),
            Some((_, of_field)) => Ok(of_field.clone()),
            None => {
                let help = did_you_mean(field, names()).unwrap_or_else(|| format!("write {}", listed(names(), "or")));
                Err(Fault::new(format!("there is no field `{field}`"), help))
            }
        }
    }

    fn call(&mut self, call: &CallExpr) -> Result<Type, Fault> {
        let mut name = call.func_name.trim_start_matches('.').to_owned();
        let mut receiver = call.target.as_deref();
        if let (OPT_SELECT, [operand, field]) = (name.as_str(), call.args.as_slice()) {
            return Ok(match self.select(operand, text_in(field).unwrap_or_default(), true)? {
                optional @ Type::Optional(_) => optional,
                other => other.optional(),
            });
        }
        if let Some(range) = receiver
            && let Some(result) = self.macro_call(&name, range, &call.args)?
        {
            return Ok(result);
        }
        if let Some(namespace) = receiver.and_then(name_in)
            && functions::is_namespace(namespace)
            && self.declared(namespace).is_none()
        {
            name = format!("{namespace}.{name}");
            receiver = None;
        }
        let was_in_format = self.is_in_format;
        self.is_in_format |= name == "format";
        let mut arguments = Vec::new();
        for argument in receiver.into_iter().chain(&call.args) {
            arguments.push(self.type_of(argument)?);
        }
        self.is_in_format = was_in_format;
        if name == EQUALS || name == NOT_EQUALS {
            literals::check_null(&call.args, &arguments)?;
        }
        if operators::is_operator(&name) {
            return operators::apply(&name, &arguments);
        }
        literals::check_argument(&name, call, self.environment.minor)?;
        functions::call(&name, receiver.is_some(), &arguments, self.environment.minor)
    }

    /// `all`, `exists`, `map` and the like with one variable, which the parser has made a loop of.
    fn expanded_loop(&mut self, expanded: &ComprehensionExpr) -> Result<Type, Fault> {
        let item = match range_of(self.type_of(&expanded.iter_range)?)? {
            Type::List(item) => *item,
            _ => Type::Unknown,
        };
        let so_far = self.type_of(&expanded.accu_init)?;
        let outside = self.bound.len();
        self.bound.extend([(expanded.accu_var.clone(), so_far), (expanded.iter_var.clone(), item)]);
        self.type_of(&expanded.loop_step)?;
        let result = self.type_of(&expanded.result);
        self.bound.truncate(outside);
        result
    }

    /// The macros that the parser leaves as calls. `None` if this is none of them.
    fn macro_call(&mut self, name: &str, range: &IdedExpr, arguments: &[IdedExpr]) -> Result<Option<Type>, Fault> {
        let (count, since, result) = match (name, arguments.len()) {
            ("optMap" | "optFlatMap", 2) => (1, 0, Type::Unknown.optional()),
            ("all" | "exists" | "existsOne" | "exists_one", 3) => (2, 32, Type::Bool),
            ("transformList", 3 | 4) => (2, 32, Type::Unknown.in_list()),
            ("transformMap" | "transformMapEntry", 3 | 4) => (2, 32, Type::Map(Box::new(Type::Unknown))),
            ("sortBy", 2) => (1, 34, Type::Unknown.in_list()),
            _ => return Ok(None),
        };
        if self.environment.minor < since {
            return Err(functions::too_new(&format!("{name}({}, …)", ["a", "b"][..count].join(", ")), since));
        }
        let whole = self.type_of(range)?;
        if count == 2 {
            range_of(whole)?;
        }
        let (variables, bodies) = arguments.split_at(count);
        let outside = self.bound.len();
        for variable in variables {
            let Some(variable) = name_in(variable) else {
                return Err(Fault::new(
                    format!("`{name}` does not start with plain names"),
                    "name its variables first",
                ));
            };
            self.bound.push((variable.to_owned(), Type::Unknown));
        }
        for body in bodies {
            self.type_of(body)?;
        }
        self.bound.truncate(outside);
        Ok(Some(result))
    }

    fn list(&mut self, list: &ListExpr) -> Result<Type, Fault> {
        let mut items = Vec::new();
        for element in &list.elements {
            items.push(self.type_of(element)?);
        }
        if self.is_in_format || !list.optional_indices.is_empty() {
            return Ok(Type::Unknown.in_list());
        }
        common_type(&items).map(Type::in_list)
    }

    fn map(&mut self, map: &MapExpr) -> Result<Type, Fault> {
        let mut values = Vec::new();
        for entry in &map.entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                self.type_of(&entry.key)?;
                let value = self.type_of(&entry.value)?;
                values.push(if entry.optional || self.is_in_format { Type::Unknown } else { value });
            }
        }
        Ok(Type::Map(Box::new(common_type(&values)?)))
    }
}

/// The type itself, if a loop may go over it.
fn range_of(whole: Type) -> Result<Type, Fault> {
    let help = match whole {
        Type::Unknown | Type::Dyn | Type::List(_) | Type::Map(_) => return Ok(whole),
        Type::Claim => "put it in `dyn()`, as in `dyn(claims.roles).exists(…)`",
        _ => "give it a list or a map",
    };
    Err(Fault::new(format!("no loop can go over {whole}"), help))
}

/// Kubernetes wants the items of a written list, and the values of a written map, to be of the very same type.
fn common_type(items: &[Type]) -> Result<Type, Fault> {
    let is_scalar = |item: &&Type| matches!(item, Type::Bool | Type::Number | Type::Text);
    if let Some(scalar) = items.iter().find(is_scalar)
        && let Some(other) = items.iter().find(|item| *item != scalar && **item != Type::Unknown)
    {
        let help = "give them one type, as with `string()` around a claim";
        return Err(Fault::new(format!("a list or a map holds both {scalar} and {other}"), help));
    }
    Ok(items.iter().cloned().reduce(|all, item| all.or(&item)).unwrap_or(Type::Unknown))
}
