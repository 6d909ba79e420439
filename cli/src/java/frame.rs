//! One message of TLC's, plain or in the frames of `-tool`.

use std::fmt::Display;

#[derive(Clone, Copy)]
pub enum Class {
    Information = 0,
    Error = 1,
    Warning = 3,
    State = 4,
}

pub fn frame(tool: bool, code: u32, class: Class, body: impl Display) -> String {
    if tool {
        // A spec's own text must not end the frame.
        let body = body.to_string().replace("@!@!@", "@!@! @");
        return format!("@!@!@STARTMSG {code}:{} @!@!@\n{body}\n@!@!@ENDMSG {code} @!@!@", class as u8);
    }
    let prefix = match class {
        Class::Information => "",
        Class::Error => "Error: ",
        Class::Warning => "Warning: ",
        Class::State => "State ",
    };
    format!("{prefix}{body}")
}
