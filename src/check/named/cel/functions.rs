//! The functions of CEL itself, and of the libraries that Kubernetes adds.

use self::Kind::*;
use super::Fault;
use super::types::Type;
use crate::finding::did_you_mean;

/// A later minor may have functions that the table lacks.
pub const NEWEST_MINOR: u32 = 37;

/// A type, as much as a constant can hold of it.
#[derive(Clone, Copy)]
enum Kind {
    Any,
    Bool,
    Number,
    Text,
    Texts,
    List,
    Optional,
    /// A URL, a duration or the like.
    Other,
}

impl Kind {
    fn to_type(self) -> Type {
        match self {
            Any => Type::Unknown,
            Bool => Type::Bool,
            Number => Type::Number,
            Text => Type::Text,
            Texts => Type::texts(),
            List => Type::Unknown.in_list(),
            Optional => Type::Unknown.optional(),
            Other => Type::Dyn,
        }
    }
}

struct Overload {
    /// With spaces between them.
    names: &'static str,
    is_method: bool,
    /// A method's receiver is the first.
    takes: &'static [Kind],
    gives: Kind,
    since: u32,
}

const fn function(names: &'static str, takes: &'static [Kind], gives: Kind) -> Overload {
    Overload { names, is_method: false, takes, gives, since: 0 }
}

const fn method(names: &'static str, takes: &'static [Kind], gives: Kind) -> Overload {
    Overload { names, is_method: true, takes, gives, since: 0 }
}

impl Overload {
    const fn since(self, since: u32) -> Self {
        Self { since, ..self }
    }

    fn is_named(&self, name: &str) -> bool {
        self.names.split(' ').any(|own| own == name)
    }

    fn accepts(&self, arguments: &[Type]) -> bool {
        self.takes.len() == arguments.len()
            && self.takes.iter().zip(arguments).all(|(kind, argument)| kind.to_type().fits(argument))
    }
}

const PARTS_OF_TIME: &str = "getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds \
    getMinutes getMonth getSeconds";
const KINDS_OF_ADDRESS: &str = "isGlobalUnicast isLinkLocalMulticast isLinkLocalUnicast isLoopback isUnspecified";
const FORMATS: &str = "format.byte format.date format.datetime format.dns1035Label format.dns1035LabelPrefix \
    format.dns1123Label format.dns1123LabelPrefix format.dns1123Subdomain format.dns1123SubdomainPrefix \
    format.labelValue format.qualifiedName format.uri format.uuid";

static OVERLOADS: &[Overload] = &[
    function("bool", &[Any], Bool),
    function("double int size uint", &[Any], Number),
    function("string", &[Any], Text),
    function("bytes duration dyn timestamp type", &[Any], Other),
    method("size", &[Any], Number),
    method(PARTS_OF_TIME, &[Any], Number),
    method(PARTS_OF_TIME, &[Any, Text], Number),
    // Strings.
    function("matches", &[Text, Text], Bool),
    function("strings.quote", &[Text], Text),
    method("contains endsWith matches startsWith", &[Text, Text], Bool),
    method("lowerAscii trim upperAscii", &[Text], Text),
    method("charAt substring", &[Text, Number], Text),
    method("substring", &[Text, Number, Number], Text),
    method("indexOf lastIndexOf", &[Any, Any], Number),
    method("indexOf lastIndexOf", &[Text, Text, Number], Number),
    method("replace", &[Text, Text, Text], Text),
    method("replace", &[Text, Text, Text, Number], Text),
    method("find", &[Text, Text], Text),
    method("findAll split", &[Text, Text], Texts),
    method("findAll split", &[Text, Text, Number], Texts),
    method("format", &[Text, List], Text),
    // Lists.
    function("sets.contains sets.equivalent sets.intersects", &[List, List], Bool),
    function("lists.range", &[Number], List).since(34),
    method("join", &[List], Text),
    method("join", &[List, Text], Text),
    method("isSorted", &[List], Bool),
    method("max min sum", &[List], Any),
    method("first last", &[List], Optional).since(33),
    method("distinct flatten reverse sort", &[List], List).since(34),
    method("flatten", &[List, Number], List).since(34),
    method("slice", &[List, Number, Number], List).since(34),
    method("includes", &[Any, Any], Bool).since(37),
    // Optional values.
    function("optional.none", &[], Optional),
    function("optional.of optional.ofNonZeroValue", &[Any], Optional),
    function("optional.unwrap", &[List], List).since(33),
    method("unwrapOpt", &[List], List).since(33),
    method("hasValue", &[Optional], Bool),
    method("value", &[Optional], Any),
    method("or", &[Optional, Optional], Optional),
    method("orValue", &[Optional, Any], Any),
    // URLs and quantities.
    function("quantity url", &[Text], Other),
    function("isQuantity isURL", &[Text], Bool),
    function("sign", &[Any], Number),
    method("getEscapedPath getHost getHostname getPort getScheme", &[Any], Text),
    method("getQuery", &[Any], Any),
    method("asApproximateFloat asInteger", &[Any], Number),
    method("isInteger", &[Any], Bool),
    method("isGreaterThan isLessThan", &[Any, Any], Bool),
    method("compareTo", &[Any, Any], Number),
    method("add sub", &[Any, Any], Other),
    // Addresses.
    function("cidr ip", &[Text], Other).since(30),
    function("ip.isCanonical isCIDR isIP", &[Text], Bool).since(30),
    method("family prefixLength", &[Any], Number).since(30),
    method(KINDS_OF_ADDRESS, &[Any], Bool).since(30),
    method("containsCIDR containsIP", &[Any, Any], Bool).since(30),
    method("ip masked", &[Any], Other).since(30),
    // Formats and versions.
    function(FORMATS, &[], Other).since(31),
    function("format.named", &[Text], Optional).since(31),
    method("validate", &[Any, Text], Optional).since(31),
    function("semver", &[Text], Other).since(33),
    function("semver", &[Text, Bool], Other).since(33),
    function("isSemver", &[Text], Bool).since(33),
    function("isSemver", &[Text, Bool], Bool).since(33),
    method("major minor patch", &[Any], Number).since(33),
];

/// These take a name where a function takes a value.
const MACROS: &str = "all exists existsOne exists_one filter has map optFlatMap optMap sortBy transformList \
    transformMap transformMapEntry";

/// Whether functions have this word before a dot in their names, as `sets.contains` has.
pub fn is_namespace(word: &str) -> bool {
    names().any(|name| name.split_once('.').is_some_and(|(namespace, _)| namespace == word))
}

fn names() -> impl Iterator<Item = &'static str> {
    OVERLOADS.iter().flat_map(|overload| overload.names.split(' '))
}

pub fn too_new(name: &str, since: u32) -> Fault {
    Fault::new(format!("`{name}` comes only with 1.{since}"), "do without it until the cluster is upgraded")
}

/// The type that a call gives. A method's receiver is the first argument.
pub fn call(name: &str, is_method: bool, arguments: &[Type], minor: u32) -> Result<Type, Fault> {
    let named: Vec<&Overload> = OVERLOADS.iter().filter(|overload| overload.is_named(name)).collect();
    let Some(overload) = named.iter().find(|it| it.is_method == is_method && it.accepts(arguments)) else {
        return Err(misfit(name, &named, is_method, arguments));
    };
    if minor < overload.since {
        return Err(too_new(name, overload.since));
    }
    match (name, arguments) {
        ("value", [Type::Optional(inner)]) => Ok(Type::clone(inner)),
        ("orValue", [Type::Optional(inner), other]) if inner.fits(other) => Ok(Type::or(inner, other)),
        ("orValue", [Type::Optional(inner), other]) => {
            Err(Fault::new(format!("`orValue` gives {other} in place of {inner}"), format!("give it {inner}")))
        }
        _ => Ok(overload.gives.to_type()),
    }
}

fn misfit(name: &str, named: &[&Overload], is_method: bool, arguments: &[Type]) -> Fault {
    if MACROS.split(' ').any(|known| known == name) {
        let help = "write it as in `has(a.b)` or `list.exists(item, item == 'a')`";
        return Fault::new(format!("`{name}` does not take these arguments"), help);
    }
    if named.is_empty() {
        let guess = did_you_mean(name, names().chain(MACROS.split(' ')));
        let help = guess.unwrap_or_else(|| "use one that CEL has in Kubernetes".to_owned());
        return Fault::new(format!("there is no function `{name}`"), help);
    }
    if named.iter().all(|overload| overload.is_method != is_method) {
        let form = if is_method { format!("{name}(value)") } else { format!("value.{name}(…)") };
        return Fault::new(format!("`{name}` is not called in this way"), format!("write `{form}`"));
    }
    let given: Vec<String> = arguments.iter().map(Type::to_string).collect();
    let given = if given.is_empty() { "nothing".to_owned() } else { given.join(" and ") };
    let help = match (name, arguments) {
        ("contains", [Type::List(_), _]) => "for a list, write `item in list`",
        _ => "mend its arguments",
    };
    Fault::new(format!("`{name}` cannot be applied to {given}"), help)
}
