//! A kind's fields as a JSON Schema (draft 7), for editors.

use serde_json::{Value as Json, json};

use super::{Facts, Field, FieldType, Schema, Topic, Version};

/// The kinds that may stand inside an AdmissionConfiguration.
const OF_ADMISSION_PLUGINS: [&str; 7] = [
    "Configuration",
    "MutatingAdmissionPolicyConfiguration",
    "PodSecurityConfiguration",
    "ResourceQuotaConfiguration",
    "ValidatingAdmissionPolicyConfiguration",
    "WebhookAdmission",
    "WebhookAdmissionConfiguration",
];

impl Facts {
    /// Covers each API version of the kind. Past the catalog, it refuses no name.
    pub fn json_schema(&self, kind: &str, version: Version) -> Option<Json> {
        let schemas: Vec<&Schema> = self.schemas.iter().filter(|schema| schema.kind == kind).collect();
        if schemas.is_empty() {
            return None;
        }
        let writer = Writer { facts: self, is_complete: self.is_complete(Topic::Field, version) };
        let keyword = if writer.is_complete { "enum" } else { "examples" };
        let api_versions: Json = schemas.iter().map(|schema| schema.api_version.as_str()).collect();
        let cases: Json = schemas.iter().map(|schema| writer.case(schema, &["apiVersion"])).collect();
        Some(json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": format!("{kind}, as Kubernetes {} reads it", self.minor),
            "type": "object",
            "properties": {"apiVersion": {keyword: api_versions}, "kind": {"const": kind}},
            "allOf": cases,
        }))
    }
}

struct Writer<'a> {
    facts: &'a Facts,
    is_complete: bool,
}

impl Writer<'_> {
    /// Holds a document to a schema, if it has the keys that tell that it is of that one.
    fn case(&self, schema: &Schema, telling: &[&str]) -> Json {
        let mut fields = self.field(&schema.root);
        if schema.kind == "AdmissionConfiguration"
            && let Some(inner) = fields.pointer_mut("/properties/plugins/items/properties/configuration")
        {
            let kinds = self.facts.schemas.iter().filter(|other| OF_ADMISSION_PLUGINS.contains(&other.kind));
            inner["allOf"] = kinds.map(|other| self.case(other, &["apiVersion", "kind"])).collect();
        }
        let header = json!({"apiVersion": {"const": schema.api_version}, "kind": {"const": schema.kind}});
        json!({"if": {"type": "object", "properties": header, "required": telling}, "then": fields})
    }

    fn field(&self, field: &Field) -> Json {
        let types: &[&str] = match field.kind {
            FieldType::Any => return json!({}),
            FieldType::Object | FieldType::Map => &["object"],
            FieldType::List => &["array"],
            FieldType::String | FieldType::Duration => &["string"],
            FieldType::Bool => &["boolean"],
            FieldType::Int32 | FieldType::Int64 | FieldType::Uint32 | FieldType::Uint64 => &["integer"],
            FieldType::Float => &["number"],
            FieldType::DurationOrNanoseconds | FieldType::IntOrString => &["string", "integer"],
            FieldType::Quantity => &["string", "number"],
        };
        // Go reads a null as no value.
        let types: Json = types.iter().copied().chain(["null"]).collect();
        let mut schema = json!({"type": types, "description": format!("Takes {}", field.kind.expected())});
        match (field.kind, field.item()) {
            (FieldType::Object, _) => {
                schema["properties"] = field.fields.iter().map(|inner| (inner.name, self.field(inner))).collect();
                schema["additionalProperties"] = Json::Bool(!self.is_complete);
            }
            (FieldType::Map, Some(item)) => schema["additionalProperties"] = self.field(item),
            (FieldType::List, Some(item)) => schema["items"] = self.field(item),
            _ => {}
        }
        schema
    }
}
