//! What burgee and `serve.sh` say to each other.

use std::io::{self, BufRead, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::remote::environment::{self, quote};
use crate::remote::{Call, Error, Output, PRELUDE};

pub const MAX_OUTPUT_MIB: usize = 64;
pub const MAX_OUTPUT: usize = MAX_OUTPUT_MIB << 20;
pub const MAX_STDERR: usize = 64 << 10;
pub const HEARTBEAT: &[u8] = b"beat\n";
/// As in `serve.sh`.
const MAX_PART: usize = 4 << 20;

pub enum Response {
    /// Some of a stream's standard output.
    Part(Vec<u8>),
    End(Output),
}

/// What the login shell reads. It is one block, so the shell reads no further before it runs it.
pub fn login(has_password: bool) -> String {
    let serve =
        environment::command(include_str!("serve.sh")).and_then(|it| quote(&it)).expect("the script holds no NUL");
    format!("{{\nset -- {serve} {has_password}\n{}}}\n", include_str!("login.sh"))
}

/// `verb` is `run`, `lock` to have the lock file open first, or `stream` to get the standard output in parts.
pub fn request(verb: &str, call: &Call) -> Result<Vec<u8>, Error> {
    let mut text = PRELUDE.to_owned();
    for (path, content) in &call.inputs {
        text += &format!("receive {} '{}'\n", quote(path)?, BASE64_STANDARD.encode(content));
    }
    let args: Vec<_> = call.args.iter().map(|arg| quote(arg)).collect::<Result<_, _>>()?;
    text += &format!("set -- {}\n{}", args.join(" "), call.script.text);
    let limits = format!("{} {} {MAX_STDERR}", call.timeout.as_secs().max(1), MAX_OUTPUT + 1);
    Ok(format!("{verb} {} {limits}\n{text}", text.len()).into_bytes())
}

/// The next line that starts with `burgee:`, without that. Login scripts may print others, which go to `skipped`.
pub fn next_marker(reader: &mut impl BufRead, skipped: &mut Vec<u8>) -> io::Result<String> {
    let mut limited = reader.take(MAX_STDERR as u64);
    loop {
        let mut line = Vec::new();
        if limited.read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if let Some(marker) = line.strip_prefix(b"burgee:") {
            return Ok(String::from_utf8_lossy(marker).trim().to_owned());
        }
        skipped.extend(line);
    }
}

pub fn response(reader: &mut impl BufRead) -> io::Result<Response> {
    let marker = next_marker(reader, &mut Vec::new())?;
    if let Some(size) = marker.strip_prefix("part ") {
        let size = size.trim().parse::<usize>().ok().filter(|size| *size <= MAX_PART);
        let mut part = vec![0; size.ok_or(io::ErrorKind::InvalidData)?];
        reader.read_exact(&mut part)?;
        return Ok(Response::Part(part));
    }
    let numbers: Vec<usize> = marker.split_whitespace().map_while(|word| word.parse().ok()).collect();
    let &[status @ ..=255, stdout, stderr @ ..=MAX_STDERR] = &numbers[..] else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    if stdout > MAX_OUTPUT + 1 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let (mut stdout, mut stderr) = (vec![0; stdout], vec![0; stderr]);
    reader.read_exact(&mut stdout)?;
    reader.read_exact(&mut stderr)?;
    Ok(Response::End(Output { status: status as i32, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() }))
}
