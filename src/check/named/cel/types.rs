//! The types of CEL, as far as burgee tells them apart.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// burgee cannot tell. It may be any of the others.
    Unknown,
    /// Left open until the expression runs, or a library's own, such as a URL. It is surely none of those below.
    Dyn,
    /// CEL's `any`, which is like `dyn` but that no loop takes it.
    Claim,
    Bool,
    Number,
    Text,
    List(Box<Type>),
    /// By the type of its values.
    Map(Box<Type>),
    Optional(Box<Type>),
    Object(Object),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Object {
    User,
    Request,
    Resource,
    NonResource,
    Selector,
    Requirement,
}

impl Type {
    pub fn texts() -> Self {
        Self::Text.in_list()
    }

    pub fn in_list(self) -> Self {
        Self::List(Box::new(self))
    }

    pub fn optional(self) -> Self {
        Self::Optional(Box::new(self))
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::Unknown | Self::Dyn | Self::Claim)
    }

    /// Whether one may stand where the other is wanted.
    pub fn fits(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) | (Self::Map(a), Self::Map(b)) | (Self::Optional(a), Self::Optional(b)) => {
                a.fits(b)
            }
            _ => self.is_open() || other.is_open() || self == other,
        }
    }

    /// The type of what may be either of two that fit.
    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Dyn, _) | (_, Self::Dyn) => Self::Dyn,
            (Self::Claim, _) | (_, Self::Claim) => Self::Claim,
            _ if self == other => self.clone(),
            (Self::List(_), Self::List(_)) => Self::Unknown.in_list(),
            _ => Self::Unknown,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown | Self::Dyn => "a value of no fixed type",
            Self::Claim => "a claim of no fixed type",
            Self::Bool => "a bool",
            Self::Number => "a number",
            Self::Text => "a string",
            Self::List(item) => match **item {
                Self::Text => "a list of strings",
                Self::Number => "a list of numbers",
                _ => "a list",
            },
            Self::Map(_) => "a map",
            Self::Optional(_) => "an optional value",
            Self::Object(_) => "an object",
        })
    }
}

impl Object {
    pub fn fields(self) -> Vec<(&'static str, Type)> {
        let extra = Type::Map(Box::new(Type::texts()));
        let (texts, mut fields) = match self {
            Self::User => ("username uid", vec![("groups", Type::texts()), ("extra", extra)]),
            Self::Request => (
                "user uid",
                vec![
                    ("groups", Type::texts()),
                    ("extra", extra),
                    ("resourceAttributes", Type::Object(Self::Resource)),
                    ("nonResourceAttributes", Type::Object(Self::NonResource)),
                ],
            ),
            Self::Resource => (
                "namespace verb group version resource subresource name",
                vec![("fieldSelector", Type::Object(Self::Selector)), ("labelSelector", Type::Object(Self::Selector))],
            ),
            Self::NonResource => ("path verb", Vec::new()),
            Self::Selector => ("rawSelector", vec![("requirements", Type::Object(Self::Requirement).in_list())]),
            Self::Requirement => ("key operator", vec![("values", Type::texts())]),
        };
        fields.extend(texts.split(' ').map(|name| (name, Type::Text)));
        fields
    }
}
