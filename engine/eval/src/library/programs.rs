//! IOUtils: programs and the environment.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use super::template;
use crate::failure::Res;
use crate::machine::Machine;
use crate::word::Val;

/// The operands are a command and, if it is a template, its arguments.
pub fn run(m: &mut Machine<'_>, operator: &str, variables: Option<Val>, args: &[Val]) -> Res<Val> {
    let mut words = m.texts(operator, args[0])?;
    if let Some(&arguments) = args.get(1) {
        let arguments = m.texts(operator, arguments)?;
        words = words.iter().map(|word| template::fill(m, word, &arguments)).collect::<Res<_>>()?;
    }
    let [program, arguments @ ..] = &words[..] else {
        return Err(m.expected(operator, "a sequence that names a program", args[0]));
    };
    if !m.shared.settings.allow_exec {
        let message = format!("{operator} would start the program {program:?}, which is not allowed.");
        return Err(m.fail_with_help(message, "Pass --allow-exec if you trust the spec."));
    }
    let mut command = Command::new(program);
    for (name, value) in variables.map_or(Ok(Vec::new()), |record| m.fields(operator, record))? {
        let text = if value.is_string() { m.text(operator, value)? } else { m.export(value).to_string() };
        command.env(name, text);
    }
    let output = command.args(arguments).output().map_err(|error| m.cannot("start", program, error))?;
    let status = output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap_or_default());
    outcome(m, status, &String::from_utf8_lossy(&output.stdout), &String::from_utf8_lossy(&output.stderr))
}

pub fn outcome(m: &mut Machine<'_>, status: i32, stdout: &str, stderr: &str) -> Res<Val> {
    let (stdout, stderr) = (m.string(stdout)?, m.string(stderr)?);
    m.record(&[("exitValue", Val::int(status)), ("stdout", stdout), ("stderr", stderr)])
}

pub fn environment(m: &mut Machine<'_>, _: &[Val]) -> Res<Val> {
    let entries = std::env::vars_os()
        .map(|(name, value)| Ok((m.string(&name.to_string_lossy())?, m.string(&value.to_string_lossy())?)));
    let mut entries = entries.collect::<Res<Vec<_>>>()?;
    m.function(&mut entries)
}
