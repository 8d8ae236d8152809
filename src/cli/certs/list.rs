//! Lists every certificate, without the API.

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use serde_json::{Value as Json, json};

use crate::cli::input::load_without_secrets;
use crate::cli::nodes::{self, NodeArgs, cluster_of};
use crate::cli::output::{self, Format, Outcome, Status};
use crate::observe::Machine;
use crate::plan::inventory::{DAY, Entry, Renewal, State, inventory, timestamp};
use crate::remote::concurrently;
use crate::report::{SCHEMA_VERSION, count};
use crate::run::Nodes;
use crate::source::printable;

#[derive(clap::Args)]
pub struct Args {
    /// A cluster file
    #[arg(required = true)]
    file: Option<PathBuf>,
    /// Exit with 3 if a certificate ends within 30 days
    #[arg(long)]
    exit_code: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    nodes: NodeArgs,
}

pub fn run(args: &Args) -> Outcome {
    let file = args.file.as_deref().expect("clap requires it where there is no subcommand");
    let Some(resolved) = load_without_secrets(file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let cluster = cluster_of(&resolved);
    let scope = args.nodes.scope(&resolved)?;
    let transport = args.nodes.ssh.transport()?;
    let fleet = match Nodes::new(&resolved, &scope, &transport) {
        Ok(nodes) => nodes.fleet,
        Err(error) => return Ok(nodes::say_error(&error)),
    };
    let names: Vec<&str> = cluster.nodes.iter().map(|it| &*it.name).filter(|it| scope.selected.contains(*it)).collect();
    let read = concurrently(&names, |name| Machine::read(&fleet, name).inspect(|_| fleet.rest(name)));

    // A dead node must not hide the others.
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    for (&name, machine) in names.iter().zip(&read) {
        match machine {
            Ok(machine) => rows.extend(inventory(machine).into_iter().map(|entry| (name, entry))),
            Err(error) => errors.push(error.clone().on(name)),
        }
    }
    match args.format {
        Format::Text if rows.is_empty() && !errors.is_empty() => {}
        Format::Text => output::print(&to_text(&rows))?,
        Format::Json => output::print_json(&json!({
            "schemaVersion": SCHEMA_VERSION,
            "cluster": cluster.name,
            "certificates": rows.iter().map(to_json).collect::<Json>(),
            "unreachable": errors.iter().map(|it| it.node.clone()).collect::<Json>(),
        }))?,
    }
    if !errors.is_empty() {
        return Ok(nodes::say_unreachable(&errors));
    }
    Ok(if args.exit_code && rows.iter().any(|(_, entry)| entry.is_due()) { Status::Differs } else { Status::Fine })
}

fn renewed_by(entry: &Entry) -> &'static str {
    match entry.renewal {
        Renewal::Authority => "authority",
        Renewal::Kubeadm | Renewal::Bootstrap => "burgee",
        Renewal::SelfSigned => "self-signed",
        Renewal::Rotation => "kubelet",
        Renewal::External => "external",
    }
}

fn to_json((node, entry): &(&str, Entry)) -> Json {
    let mut json = json!({"node": node, "name": entry.name, "path": entry.file.path, "state": entry.state(),
                          "renewal": renewed_by(entry), "secondsLeft": entry.left});
    let details = entry.file.certificate.iter().map(|it| {
        json!({"subject": it.subject, "issuer": it.issuer, "notBefore": timestamp(it.not_before),
               "notAfter": timestamp(it.not_after), "sha256": it.sha256,
               "sans": it.names.iter().map(ToString::to_string).collect::<Json>()})
    });
    details.for_each(|details| json_patch::merge(&mut json, &details));
    json
}

fn to_text(rows: &[(&str, Entry)]) -> String {
    let cells = |(node, entry): &(&str, Entry)| {
        let end =
            entry.file.certificate.as_ref().map(|it| format!("{:.16}", timestamp(it.not_after).replace('T', " ")));
        let style = match entry.state() {
            State::Valid => Style::new(),
            State::Expiring => AnsiColor::Yellow.on_default(),
            State::Expired | State::Unreadable => AnsiColor::Red.on_default(),
        };
        let cells = [node, &*entry.name, end.as_deref().unwrap_or("-"), &left(entry.left), renewed_by(entry)];
        (style, cells.map(|cell| printable(cell).into_owned()))
    };
    let heading = (Style::new().bold(), ["NODE", "CERTIFICATE", "EXPIRES (UTC)", "LEFT", "RENEWAL"].map(String::from));
    let table: Vec<_> = [heading].into_iter().chain(rows.iter().map(cells)).collect();
    let [a, b, c, d] = [0, 1, 2, 3].map(|at| table.iter().map(|(_, cells)| cells[at].len()).max().unwrap_or(0));
    let line = |(style, [node, name, end, left, renewal]): &(Style, [String; 5])| {
        format!("{style}{node:a$}  {name:b$}  {end:c$}  {left:>d$}  {renewal}{style:#}\n")
    };
    let mut summary = count(rows.len(), "certificate");
    for (state, words) in
        [(State::Expired, "expired"), (State::Expiring, "ending within 30 days"), (State::Unreadable, "unreadable")]
    {
        let number = rows.iter().filter(|(_, entry)| entry.state() == state).count();
        if number > 0 {
            summary += &format!(", {number} {words}");
        }
    }
    format!("{}\n{summary}.\n", table.iter().map(line).collect::<String>())
}

fn left(seconds: Option<i64>) -> String {
    match seconds {
        None => "unreadable".into(),
        Some(..0) => "expired".into(),
        Some(seconds @ ..3600) => format!("{}m", seconds / 60),
        Some(seconds @ ..DAY) => format!("{}h", seconds / 3600),
        Some(seconds) => format!("{}d", seconds / DAY),
    }
}
