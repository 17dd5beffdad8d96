//! Makes seeded random file operations in its working folder, with sleeps between, and prints each outcome.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};

const SEEDS: u64 = 12;
const OPERATIONS: usize = 400;
const MAX_OPEN: usize = 5;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) % limit
    }

    fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    /// Often at or next to a multiple of a power of two, where blocks meet.
    fn size(&mut self) -> u64 {
        match self.below(8) {
            0..3 => self.below(100),
            3..6 => ((1 + self.below(4)) << 15) + self.below(3) - 1,
            6 => self.below(200_000),
            _ => self.below(1_500_000),
        }
    }

    /// From few names, so that operations meet.
    fn relative_path(&mut self) -> String {
        let name = ["a", "b", "c", "d"][self.below(4) as usize];
        match self.below(12) {
            0..3 => format!("{name}/{}", self.relative_path()),
            3 => format!("{name}/../{}", self.relative_path()),
            _ => name.to_owned(),
        }
    }
}

struct Session {
    folder: String,
    random: Random,
    /// Each with whether it appends.
    open: Vec<(File, bool)>,
}

fn describe(bytes: &[u8]) -> String {
    let sum = |sum: u32, &byte| sum.wrapping_mul(31).wrapping_add(u32::from(byte));
    format!("{} bytes, sum {}", bytes.len(), bytes.iter().fold(0, sum))
}

fn report(what: &str, outcome: io::Result<impl std::fmt::Debug>) {
    // On WASI, std has no kind for this one.
    let kind = |error: io::Error| match error.to_string().starts_with("Directory not empty") {
        true => io::ErrorKind::DirectoryNotEmpty,
        false => error.kind(),
    };
    println!("{what}: {:?}", outcome.map_err(kind));
}

fn list(folder: &str) -> io::Result<Vec<String>> {
    let path = |entry: io::Result<fs::DirEntry>| Ok(entry?.path().display().to_string());
    let mut paths: Vec<_> = fs::read_dir(folder)?.map(path).collect::<io::Result<_>>()?;
    paths.sort();
    Ok(paths)
}

fn dump(path: &str) -> io::Result<()> {
    let kind = fs::symlink_metadata(path)?.file_type();
    if kind.is_dir() {
        return list(path)?.iter().try_for_each(|path| dump(path));
    }
    match kind.is_symlink() {
        true => report(path, fs::read_link(path)),
        false => report(path, fs::read(path).map(|bytes| describe(&bytes))),
    }
    Ok(())
}

impl Session {
    fn use_a_path(&mut self) {
        let target = self.random.relative_path();
        let [path, other] =
            [(); 2].map(|()| format!("{}/{}", self.folder, self.random.relative_path()));
        print!("{path} ");
        match self.random.below(16) {
            0..4 => report("open", self.open_file(&path)),
            4..6 => report("mkdir", fs::create_dir(&path)),
            6 => report("rmdir", fs::remove_dir(&path)),
            7..9 => report("unlink", fs::remove_file(&path)),
            9..11 => report(&format!("rename {other}"), fs::rename(&path, &other)),
            11 => {
                // Or the name would nearly always be taken.
                if self.random.one_in(2) {
                    report("make room", fs::remove_file(&other));
                }
                report(&format!("link {other}"), fs::hard_link(&path, &other));
            }
            #[allow(deprecated, reason = "WASI's own is not yet stable")]
            12 => report(&format!("symlink {target}"), fs::soft_link(&target, &path)),
            13 => report("list", list(&path)),
            14 => report("read", fs::read(&path).map(|bytes| describe(&bytes))),
            _ => report(
                "size",
                fs::metadata(&path).map(|it| it.is_file().then_some(it.len())),
            ),
        }
    }

    fn open_file(&mut self, path: &str) -> io::Result<()> {
        let mut options = File::options();
        let mode = self.random.below(6);
        match mode {
            0 => options.append(true).create(true),
            1 => options.write(true),
            2 => options.write(true).create_new(true),
            3 => options.write(true).create(true).truncate(true),
            _ => options.write(true).create(true),
        };
        self.open
            .insert(0, (options.read(true).open(path)?, mode == 0));
        self.open.truncate(MAX_OPEN);
        Ok(())
    }

    fn use_a_handle(&mut self) -> io::Result<()> {
        let handle = self.random.below(self.open.len() as u64) as usize;
        let (mut file, appends) = (&self.open[handle].0, self.open[handle].1);
        let size = self.random.size();
        print!("handle {handle}, {size}: ");
        // wasi-libc's reads and writes each keep their own position until a seek,
        // and it does not know where an append has left it.
        let start = match appends {
            true => file.seek(SeekFrom::Start(size / 2))?,
            false => file.stream_position()?,
        };
        file.seek(SeekFrom::Start(start))?;
        match self.random.below(10) {
            0..3 => {
                let bytes: Vec<_> = (0..size % 150_000)
                    .map(|_| self.random.below(256) as u8)
                    .collect();
                report("write", file.write_all(&bytes));
            }
            3..6 => {
                let mut bytes = Vec::new();
                report(
                    "read",
                    file.take(size)
                        .read_to_end(&mut bytes)
                        .map(|_| describe(&bytes)),
                );
            }
            6 => report("seek", file.seek(SeekFrom::Start(size))),
            7 => report("rewind", file.rewind()),
            8 => report("resize", file.set_len(size)),
            _ => report("size", file.metadata().map(|it| it.len())),
        }
        Ok(())
    }
}

fn main() -> io::Result<()> {
    for seed in 0..SEEDS {
        let mut session = Session {
            folder: format!("seed-{seed}"),
            random: Random(seed),
            open: Vec::new(),
        };
        fs::create_dir(&session.folder)?;
        for _ in 0..OPERATIONS {
            match session.open.is_empty() || session.random.one_in(2) {
                true => session.use_a_path(),
                false => session.use_a_handle()?,
            }
            if session.random.one_in(20) {
                guests::sleep();
            }
        }
    }
    guests::sleep();
    dump(".")
}
