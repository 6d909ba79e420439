//! The options of the `java` launcher.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use trawl_checker::Request;

use super::real;

pub enum Launch {
    Version { to_stdout: bool },
    Help,
    Class { jvm: Jvm, class: String, arguments: Vec<String> },
}

#[derive(Default)]
pub struct Jvm {
    /// The whole command line.
    pub words: Vec<String>,
    class_path: Vec<PathBuf>,
    /// `-Xmx`, in bytes.
    pub heap: Option<u64>,
    pub properties: BTreeMap<String, String>,
}

/// Options whose value is the next word.
const WITH_VALUE: &[&str] = &[
    "-p",
    "--module-path",
    "--add-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--enable-native-access",
];

pub fn parse(words: Vec<String>) -> Result<Launch, String> {
    let (given, mut words) = (words.clone(), std::collections::VecDeque::from(words));
    for variable in ["JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS"] {
        let options = std::env::var(variable).unwrap_or_default();
        let options = shlex::split(&options).ok_or(format!("{variable} has an unclosed quote"))?;
        options.into_iter().rev().for_each(|word| words.push_front(word));
    }
    let mut jvm = Jvm {
        words: given,
        class_path: class_path(&std::env::var("CLASSPATH").unwrap_or_default()),
        ..Jvm::default()
    };
    let class = loop {
        let word = words.pop_front().ok_or("no class is named")?;
        let mut value = || words.pop_front().ok_or(format!("{word} needs a value"));
        match word.as_str() {
            "-version" | "--version" => return Ok(Launch::Version { to_stdout: word == "--version" }),
            "-h" | "-help" | "--help" | "-?" => return Ok(Launch::Help),
            "-cp" | "-classpath" | "--class-path" => jvm.class_path = class_path(&value()?),
            "-jar" => {
                let jar = PathBuf::from(value()?);
                if !jar.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains("tl")) {
                    return Err(real::hand_over(&jvm.words, &format!("the program in {}", jar.display())));
                }
                jvm.class_path = vec![jar];
                break "tlc2.TLC".into();
            }
            _ if WITH_VALUE.contains(&word.as_str()) => drop(value()?),
            _ if let Some(list) = word.strip_prefix("--class-path=") => jvm.class_path = class_path(list),
            _ if let Some(size) = word.strip_prefix("-Xmx").or(word.strip_prefix("-XX:MaxHeapSize=")) => {
                jvm.heap = Some(bytes(size).ok_or(format!("Invalid maximum heap size: {word}"))?);
            }
            _ if let Some(property) = word.strip_prefix("-D") => {
                let (key, value) = property.split_once('=').unwrap_or((property, ""));
                jvm.properties.insert(key.into(), value.into());
            }
            _ if word.starts_with('@') => {
                return Err(real::hand_over(&jvm.words, &format!("argument files such as {word}")));
            }
            // The rest tune a JVM, and there is none.
            _ if word.starts_with('-') => {}
            _ => break word,
        }
    };
    Ok(Launch::Class { jvm, class, arguments: words.into() })
}

fn bytes(size: &str) -> Option<u64> {
    let digits = size.trim_end_matches(char::is_alphabetic);
    let power =
        ["", "k", "m", "g", "t"].iter().position(|unit| size[digits.len()..].eq_ignore_ascii_case(unit))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

/// An entry `dir/*` stands for the jars in that directory.
fn class_path(list: &str) -> Vec<PathBuf> {
    let expand = |entry: PathBuf| {
        if !entry.ends_with("*") {
            return vec![entry];
        }
        let found = std::fs::read_dir(entry.with_file_name(".")).into_iter().flatten().flatten();
        let mut jars: Vec<_> = found.map(|file| file.path()).collect();
        jars.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar")));
        jars.sort();
        jars
    };
    paths(list).flat_map(expand).collect()
}

fn paths(list: &str) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(list).filter(|path| !path.as_os_str().is_empty())
}

impl Jvm {
    /// Leaves something of the TLA+ tools to a real Java, which needs their jar. Returns only with a refusal.
    pub fn hand_over(&self, what: &str) -> String {
        match self.class_path.iter().any(|path| path.exists()) {
            true => real::hand_over(&self.words, what),
            false => format!(
                "trawl does not implement {what}; with tla2tools.jar on the class path it would hand that to Java"
            ),
        }
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str)
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.property(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// A spec, with or without its extension, and the places in which the tools look for modules.
    pub fn request(&self, spec: &str) -> Request {
        let spec = PathBuf::from(format!("{}.tla", spec.strip_suffix(".tla").unwrap_or(spec)));
        let mut include: Vec<_> = paths(self.property("TLA-Library").unwrap_or_default()).collect();
        if spec.is_relative() && spec.parent() != Some(Path::new("")) {
            include.insert(0, ".".into());
        }
        Request {
            include,
            class_path: self.class_path.clone(),
            ignore_java_overrides: self.is_set("trawl.ignoreJavaOverrides"),
            allow_exec: true,
            tlc_action_names: true,
            tlc_refusals: true,
            ..Request::new(spec)
        }
    }
}

#[test]
fn heap_sizes_are_binary() {
    assert_eq!(["512", "2k", "3M", "4g"].map(bytes), [512, 2 << 10, 3 << 20, 4 << 30].map(Some));
    assert_eq!(["", "g", "1.5g", "1gb", "99999999999t"].map(bytes), [None; 5]);
}
