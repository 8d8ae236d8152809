//! The file systems that are mounted, and those that fstab asks for.

#[derive(Clone)]
pub struct FstabEntry {
    pub target: String,
    pub is_swap: bool,
    /// Where its device or swap file is, if it names one that is there.
    pub device: Option<String>,
    /// It names one that is not there.
    pub is_lost: bool,
    /// They may hold a password.
    options: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Mount {
    pub target: String,
    /// Such as `ext4`.
    pub kind: String,
    /// Its major and minor number.
    pub device: String,
    /// The folder of that device which is mounted.
    pub root: String,
}

impl FstabEntry {
    /// Each of `found` is a device as fstab has it, and its path. Each of `lost` is only the first.
    pub(super) fn all(lines: &[&str], found: &[&str], lost: &[&str]) -> Vec<Self> {
        let entry = |line: &str| {
            let mut fields = line.split_whitespace();
            let (source, target) = (fields.next()?, fields.next()?);
            let path = found.iter().filter_map(|pair| pair.split_once(' ')).find(|(written, _)| *written == source);
            Some(Self {
                target: folder(target),
                is_swap: fields.next() == Some("swap"),
                device: path.map(|(_, path)| path.to_owned()),
                is_lost: lost.contains(&source),
                options: fields.next().unwrap_or_default().split(',').map(str::to_owned).collect(),
            })
        };
        lines.iter().copied().filter_map(entry).collect()
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|it| it == option)
    }
}

impl Mount {
    /// From a line of `/proc/self/mountinfo`.
    pub(super) fn of(line: &str) -> Option<Self> {
        let (place, source) = line.split_once(" - ")?;
        let [_, _, device, root, target, ..] = place.split(' ').collect::<Vec<_>>()[..] else { return None };
        let kind = source.split(' ').next()?.to_owned();
        Some(Self { target: folder(target), kind, device: device.to_owned(), root: folder(root) })
    }
}

/// Both tables write a space as `\040`.
fn folder(written: &str) -> String {
    let path = written.trim_end_matches('/');
    if path.is_empty() { "/".to_owned() } else { path.replace("\\040", " ") }
}

/// The name that systemd gives the unit of a path. `kind` is `mount` or `swap`.
pub fn unit_name(path: &str, kind: &str) -> String {
    let escape = |(at, byte): (usize, u8)| match byte {
        b'/' => "-".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"_:".contains(&byte) || (byte == b'.' && at > 0) => {
            char::from(byte).to_string()
        }
        _ => format!("\\x{byte:02x}"),
    };
    let name: String = path.trim_matches('/').bytes().enumerate().map(escape).collect();
    format!("{name}.{kind}")
}
