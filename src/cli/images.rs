//! `burgee images`

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::handed_over::SecretArgs;
use super::input::load_for_version;
use super::nodes::cluster_of;
use super::output::{self, Format, Outcome, Status};
use crate::catalog::Version;
use crate::images::Images;

/// List every image that the cluster needs, for a mirror
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee images cluster.yaml
  burgee images cluster.yaml --kubernetes 1.35.6 --format json")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// The release of Kubernetes to list them for, in place of the file's own
    #[arg(long, value_name = "VERSION", value_parser = release)]
    kubernetes: Option<Version>,
    /// One image a line, or JSON that also says what needs each
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    secrets: SecretArgs,
}

/// Elsewhere `1.34` stands for 1.34.0 and a suffix is dropped, which here would list the wrong images.
fn release(text: &str) -> Result<Version, &'static str> {
    let exact = text.parse().ok().filter(|it: &Version| it.to_string() == text.trim_start_matches('v'));
    exact.ok_or("write three numbers, such as 1.34.3; a version with a suffix belongs in the file")
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_for_version(&args.file, &args.secrets, args.kubernetes)? else {
        return Ok(Status::Failed);
    };
    let Images { users, doubts } = Images::of(&resolved, cluster_of(&resolved));
    let lines: String = users.keys().flat_map(|image| [image.as_str(), "\n"]).collect();
    let images: Json = users.iter().map(|(image, users)| json!({"image": image, "neededBy": users})).collect();
    let json = json!({"kubernetes": resolved.version.to_string(), "images": images, "doubts": doubts});
    output::answer(args.format, &lines, json)?;
    for doubt in &doubts {
        output::error(&format!("the list may be wrong: {doubt}"), None);
    }
    Ok(if doubts.is_empty() { Status::Fine } else { Status::Failed })
}
