//! A command-line flag, and the types that flags have.

use serde_json::Value as Json;

use super::Evidence;
use super::record::Record;
use crate::source::words;

words! {
    /// How the program reads a flag's text.
    FlagType {
        Bool = "bool",
        Int32 = "int32",
        Int64 = "int64",
        Uint32 = "uint32",
        Uint64 = "uint64",
        /// A log level, in decimal only.
        Level = "level",
        Float = "float",
        Duration = "duration",
        Quantity = "quantity",
        String = "string",
        Ip = "ip",
        /// An IP, with or without a port.
        IpPort = "ip-port",
        PortRange = "port-range",
        /// Comma-separated, with CSV quoting. Repeats append.
        Strings = "strings",
        /// One item each time that the flag is given; a comma is part of the item.
        Repeated = "repeated",
        /// Comma-separated whole numbers. Repeats append.
        Int32s = "int32s",
        /// `cert,key` or `cert,key:names`, once for each time that the flag is given.
        CertKeys = "cert-keys",
        /// Comma-separated. Repeats append.
        Cidrs = "cidrs",
        /// Comma-separated `name:value` items. Repeats append.
        Headers = "headers",
        /// Semicolon-separated `node:resource=quantity,…` items. Repeats append.
        MemoryReservations = "memory-reservations",
        /// Comma-separated `key=value:Effect` items. The last repeat wins.
        Taints = "taints",
        /// etcd's comma-separated list. The last repeat wins.
        List = "list",
        /// etcd's comma-separated URLs. The last repeat wins.
        Urls = "urls",
        /// Comma-separated `key=value` pairs.
        Map = "map",
        /// Likewise, and a key may stand alone.
        OptionalMap = "optional-map",
        /// Likewise, with CSV quoting and no trimming.
        CsvMap = "csv-map",
        /// One `key=value` pair each time that the flag is given; a comma is part of the value.
        RepeatedMap = "repeated-map",
        /// Comma-separated `signal<amount` pairs.
        Thresholds = "thresholds",
        /// Comma-separated `Gate=bool` pairs.
        Gates = "gates",
        /// Likewise, and a gate may be written as `kube:Gate`.
        ComponentGates = "component-gates",
    }
}

/// The JSON form of a flag's value: a string, a list of strings, or an object of strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    List,
    Map,
}

words! {
    /// What giving a flag again does. The first one always replaces the component's own default.
    Repeat {
        LastWins = "last-wins",
        Appends = "appends",
        MergesByKey = "merges-by-key",
    }
}

impl FlagType {
    pub fn shape(self) -> Shape {
        use FlagType::*;
        match self {
            Bool | Int32 | Int64 | Uint32 | Uint64 | Level | Float | Duration | Quantity | String | Ip | IpPort
            | PortRange => Shape::Scalar,
            Strings | Repeated | Int32s | CertKeys | Cidrs | Headers | MemoryReservations | Taints | List | Urls => {
                Shape::List
            }
            Map | OptionalMap | CsvMap | RepeatedMap | Thresholds | Gates | ComponentGates => Shape::Map,
        }
    }

    pub fn repeat(self) -> Repeat {
        match (self, self.shape()) {
            (Self::Taints | Self::List | Self::Urls, _) | (_, Shape::Scalar) => Repeat::LastWins,
            (_, Shape::List) => Repeat::Appends,
            (_, Shape::Map) => Repeat::MergesByKey,
        }
    }

    /// Whether a list or map needs the flag once for each item.
    pub fn is_only_repeatable(self) -> bool {
        matches!(self, Self::Repeated | Self::CertKeys | Self::RepeatedMap)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    /// Without dashes.
    pub name: &'static str,
    pub short: Option<char>,
    pub kind: FlagType,
    /// In the flag's shape. Null if it depends on the machine, or is not known.
    pub default: Json,
    pub deprecated: bool,
    /// Accepted, but left out of `--help`.
    pub hidden: bool,
    /// The patch release that added it to this minor, or 0.
    pub first_patch: u32,
    pub evidence: Evidence,
}

impl Flag {
    /// A stand-in for a flag that the catalog lacks: its text is kept, and the last one wins.
    pub const UNKNOWN: Self = Self::new(FlagType::String);

    pub const fn new(kind: FlagType) -> Self {
        let evidence = Evidence::Assumed;
        Self {
            name: "",
            short: None,
            kind,
            default: Json::Null,
            deprecated: false,
            hidden: false,
            first_patch: 0,
            evidence,
        }
    }

    pub fn shape(&self) -> Shape {
        self.kind.shape()
    }

    pub fn repeat(&self) -> Repeat {
        self.kind.repeat()
    }

    /// The columns that a catalog holds after the name.
    pub fn detail(&self) -> String {
        let mut columns = vec![self.kind.to_string(), self.default.to_string()];
        columns.extend(self.short.map(|letter| format!("-{letter}")));
        columns.extend(self.deprecated.then(|| "deprecated".to_owned()));
        columns.extend(self.hidden.then(|| "hidden".to_owned()));
        if self.first_patch > 0 {
            columns.push(format!("first-patch={}", self.first_patch));
        }
        columns.join("\t")
    }

    pub(super) fn of(record: &Record) -> Option<Self> {
        let mut columns = record.detail.split('\t');
        let mut flag = Self::new(FlagType::named(columns.next()?)?);
        (flag.name, flag.evidence) = (record.name, record.evidence);
        flag.default = serde_json::from_str(columns.next()?).ok()?;
        for mark in columns {
            match mark {
                "deprecated" => flag.deprecated = true,
                "hidden" => flag.hidden = true,
                short if short.starts_with('-') => flag.short = Some(short[1..].parse().ok()?),
                _ => flag.first_patch = mark.strip_prefix("first-patch=")?.parse().ok()?,
            }
        }
        Some(flag)
    }
}
