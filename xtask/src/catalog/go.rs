//! Go's runtime types and maps, as they lie in a running program (Go 1.13 to 1.26, linux/amd64).
//!
//! Reading these gives what `--help` leaves out: hidden flags, exact types, locked gates and config schemas.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::process::Memory;

/// `reflect.Kind`.
pub mod kind {
    pub const BOOL: u8 = 1;
    pub const INT: u8 = 2;
    pub const INT32: u8 = 5;
    pub const INT64: u8 = 6;
    pub const UINT: u8 = 7;
    pub const UINT8: u8 = 8;
    pub const UINT32: u8 = 10;
    pub const UINT64: u8 = 11;
    pub const FLOAT32: u8 = 13;
    pub const FLOAT64: u8 = 14;
    pub const INTERFACE: u8 = 20;
    pub const MAP: u8 = 21;
    pub const POINTER: u8 = 22;
    pub const SLICE: u8 = 23;
    pub const STRING: u8 = 24;
    pub const STRUCT: u8 = 25;
}

pub struct Runtime {
    pub memory: Memory,
    /// The minor version of Go that built the program.
    go: u32,
    /// The address that types count their offsets from.
    types: u64,
}

impl Runtime {
    pub fn new(memory: Memory) -> Result<Self> {
        let go = go_minor(&memory).context("the program has no Go build information")?;
        let types = memory.heap().words().find_map(|(_, itab)| types_base(&memory, itab));
        Ok(Self { types: types.context("the program's types were not found")?, go, memory })
    }

    /// The dynamic type and the data of the interface value at an address.
    pub fn interface(&self, at: u64) -> Option<(Type<'_>, u64)> {
        let itab = Some(self.memory.word(at)?).filter(|&itab| is_itab(&self.memory, itab))?;
        Some((Type { runtime: self, at: self.memory.word(itab + 8)? }, self.memory.word(at + 8)?))
    }

    /// Every struct type that has a name.
    pub fn structs(&self) -> Vec<Type<'_>> {
        // A named struct's type points, from its eighth word, at the fields that follow it.
        let words = self.memory.region(self.types).into_iter().flat_map(|region| region.words());
        let types = words.filter(|&(at, word)| word == at + 40).map(|(at, _)| Type { runtime: self, at: at - 56 });
        types.filter(|found| found.kind() == kind::STRUCT).collect()
    }

    /// A name and the struct tag after it.
    fn name(&self, at: u64) -> Option<(&str, &str)> {
        let text = |mut at: u64| {
            let mut length = 0;
            if self.go < 17 {
                (length, at) = (u64::from((self.memory.number(at, 2)? as u16).swap_bytes()), at + 2);
            } else {
                for shift in [0, 7, 14] {
                    let byte = self.memory.number(at, 1)?;
                    (length, at) = (length | (byte & 0x7f) << shift, at + 1);
                    if byte < 0x80 {
                        break;
                    }
                }
            }
            Some((std::str::from_utf8(self.memory.bytes(at, length)?).ok()?, at + length))
        };
        let (name, end) = text(at + 1)?;
        Some((name, if self.memory.number(at, 1)? & 2 == 0 { "" } else { text(end)?.0 }))
    }

    /// The largest map on the heap with string keys and values of this size that passes a test.
    pub fn find_map(
        &self,
        value_size: u64,
        test: impl Fn(&BTreeMap<&str, u64>) -> bool,
    ) -> Option<BTreeMap<&str, u64>> {
        let counts = self.memory.heap().words().filter(|(_, count)| (1..2000).contains(count));
        counts.filter_map(|(at, _)| self.map(at, value_size)).filter(test).max_by_key(BTreeMap::len)
    }

    /// The address of each value of a map with string keys.
    pub fn map(&self, at: u64, value_size: u64) -> Option<BTreeMap<&str, u64>> {
        let slots = if self.go < 24 { self.bucket_slots(at, value_size) } else { self.swiss_slots(at, value_size) }?;
        let count = self.memory.word(at).filter(|&count| count == slots.len() as u64)?;
        let entries = slots.into_iter().map(|(key, value)| Some((self.memory.string(key)?, value)));
        entries.collect::<Option<BTreeMap<_, _>>>().filter(|entries| entries.len() as u64 == count)
    }

    fn bucket_slots(&self, at: u64, value_size: u64) -> Option<Vec<(u64, u64)>> {
        const LOWEST_HASH: u8 = 5;
        let memory = &self.memory;
        let buckets = 1 << memory.number(at + 9, 1).filter(|&bits| bits < 10)?;
        let (values, size) = (8 + 8 * 16, 8 + 8 * (16 + value_size) + 8);
        let (new, old) = (memory.word(at + 16).filter(|&new| new != 0)?, memory.word(at + 24)?);
        let mut slots = Vec::new();
        // A map that is growing still has entries in its old buckets.
        for (first, count) in [(new, buckets), (old, if old == 0 { 0 } else { buckets / 2 })] {
            memory.bytes(first, count * size).or((count == 0).then_some(&[]))?;
            for mut bucket in (0..count).map(|index| first + index * size) {
                for _overflow in 0..8 {
                    let used = (0..).zip(memory.bytes(bucket, 8)?).filter(|(_, hash)| **hash >= LOWEST_HASH);
                    slots.extend(used.map(|(slot, _)| (bucket + 8 + slot * 16, bucket + values + slot * value_size)));
                    bucket = memory.word(bucket + size - 8)?;
                    if bucket == 0 {
                        break;
                    }
                }
            }
        }
        Some(slots)
    }

    fn swiss_slots(&self, at: u64, value_size: u64) -> Option<Vec<(u64, u64)>> {
        let memory = &self.memory;
        let slot_size = 16 + value_size;
        let (directory, tables) = (memory.word(at + 16)?, memory.word(at + 24).filter(|&tables| tables <= 4)?);
        let mut groups = if tables == 0 { vec![directory] } else { Vec::new() };
        for index in 0..tables {
            let table = memory.word(directory.checked_add(index * 8)?)?;
            memory.bytes(table, 32)?;
            let (first, last) = (memory.word(table + 16)?, memory.word(table + 24).filter(|&last| last < 128)?);
            groups.extend((0..=last).map(|index| first.wrapping_add(index * (8 + 8 * slot_size))));
        }
        let mut slots = Vec::new();
        for group in groups {
            let used = (0..).zip(memory.bytes(group, 8)?).filter(|(_, control)| **control < 0x80);
            slots.extend(used.map(|(slot, _)| group + 8 + slot * slot_size).map(|key| (key, key + 16)));
        }
        Some(slots)
    }
}

fn go_minor(memory: &Memory) -> Option<u32> {
    let is_magic = |at: u64| memory.bytes(at, 14) == Some(b"\xff Go buildinf:");
    let mut words = memory.regions[1..].iter().rev().flat_map(|region| region.words());
    let (at, _) = words.find(|&(at, word)| word == u64::from_le_bytes(*b"\xff Go bui") && is_magic(at))?;
    let version = match memory.number(at + 15, 1)? & 2 {
        0 => memory.string(memory.word(at + 16)?)?,
        _ => std::str::from_utf8(memory.bytes(at + 33, memory.number(at + 32, 1)?)?).ok()?,
    };
    version.split(['.', ' ']).nth(1)?.parse().ok()
}

fn kind_at(memory: &Memory, at: u64) -> Option<u8> {
    Some(memory.bytes(at, 48)?[23] & 31)
}

/// An itab names an interface type and a concrete type, and repeats that type's hash.
fn is_itab(memory: &Memory, at: u64) -> bool {
    let check = || {
        let concrete = memory.word(at.checked_add(8)?).filter(|&concrete| kind_at(memory, concrete).is_some())?;
        let same_hash = memory.number(at + 16, 4)? == memory.number(concrete + 16, 4)?;
        Some(same_hash && kind_at(memory, memory.word(at)?)? == kind::INTERFACE)
    };
    check() == Some(true)
}

/// A type holds the offset of the pointer type to it, so any pointer type gives the base away.
fn types_base(memory: &Memory, itab: u64) -> Option<u64> {
    let pointer = memory.word(Some(itab).filter(|&itab| is_itab(memory, itab))? + 8)?;
    let target = memory.word(pointer + 48).filter(|_| kind_at(memory, pointer) == Some(kind::POINTER))?;
    pointer.checked_sub(memory.number(target + 44, 4).filter(|&offset| offset != 0)?)
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    runtime: &'a Runtime,
    at: u64,
}

pub struct StructField<'a> {
    pub name: &'a str,
    pub tag: &'a str,
    pub offset: u64,
    pub embedded: bool,
    pub of: Type<'a>,
}

impl<'a> Type<'a> {
    fn number(self, offset: u64, size: u64) -> u64 {
        self.runtime.memory.number(self.at + offset, size).unwrap_or_default()
    }

    fn name_at(self, offset: u64) -> &'a str {
        self.runtime.name(self.runtime.types + self.number(offset, 4)).map_or("", |(name, _)| name)
    }

    pub fn size(self) -> u64 {
        self.number(0, 8)
    }

    pub fn kind(self) -> u8 {
        self.number(23, 1) as u8 & 31
    }

    /// As in `v1.Duration`. A pointer type has the name of its target.
    pub fn name(self) -> &'a str {
        self.name_at(40).trim_start_matches('*')
    }

    /// The import path of a named struct.
    pub fn package(self) -> &'a str {
        self.name_at(80)
    }

    /// What a pointer points at, or a slice or map holds.
    pub fn element(self) -> Self {
        Self { at: self.number(if self.kind() == kind::MAP { 56 } else { 48 }, 8), ..self }
    }

    pub fn fields(self) -> Vec<StructField<'a>> {
        let (runtime, memory) = (self.runtime, &self.runtime.memory);
        let read = |at: u64| {
            let ((name, tag), offset) = (runtime.name(memory.word(at)?)?, memory.word(at + 16)?);
            let (offset, embedded) = match runtime.go {
                ..19 => (offset >> 1, offset & 1 == 1),
                _ => (offset, memory.number(memory.word(at)?, 1)? & 8 != 0),
            };
            Some(StructField { name, tag, offset, embedded, of: Self { runtime, at: memory.word(at + 8)? } })
        };
        (0..self.number(64, 8)).filter_map(|index| read(self.number(56, 8) + index * 24)).collect()
    }

    /// The offset of a field, which may be in an embedded struct.
    pub fn offset(self, name: &str) -> Option<u64> {
        self.fields().into_iter().find_map(|field| match field {
            StructField { offset, .. } if field.name == name => Some(offset),
            StructField { embedded: true, of, offset, .. } if of.kind() == kind::STRUCT => {
                Some(offset + of.offset(name)?)
            }
            _ => None,
        })
    }
}
