//! JAAS syntax, inline or in a file. Errors quote nothing, since any word may be a password.

use anyhow::{Context, Result, bail, ensure};

const CLIENT_SECTION: &str = "KafkaClient";

/// One JAAS entry, which is written `Class required name="value" …;`.
pub struct LoginModule {
    pub class: String,
    pub options: Vec<ModuleOption>,
}

pub struct ModuleOption {
    pub name: String,
    pub value: String,
}

/// The value of `sasl.jaas.config`.
pub fn parse_inline(text: &str) -> Result<LoginModule> {
    let mut parser = Parser { rest: text };
    let module = parser.module()?;
    ensure!(
        parser.peek().is_none(),
        "there is text after the closing ';'; give one login module"
    );
    Ok(module)
}

/// The `KafkaClient` section of a JAAS file.
pub fn parse_file(text: &str) -> Result<LoginModule> {
    let mut parser = Parser { rest: text };
    let mut modules = parser.client_modules().with_context(|| {
        let read = &text[..text.len() - parser.rest.len()];
        format!("line {}", read.matches('\n').count() + 1)
    })?;
    ensure!(
        modules.len() < 2,
        "{CLIENT_SECTION} has several login modules; keep one"
    );
    modules
        .pop()
        .with_context(|| format!("there is no login module in a {CLIENT_SECTION} section"))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn client_modules(&mut self) -> Result<Vec<LoginModule>> {
        let mut modules = Vec::new();
        while self.peek().is_some() {
            let section = self.value()?;
            ensure!(self.eat('{'), "expected a section name and '{{'");
            while !self.eat('}') {
                ensure!(self.peek().is_some(), "a section lacks its closing '}}'");
                let module = self.module()?;
                if section == CLIENT_SECTION {
                    modules.push(module);
                }
            }
            self.eat(';');
        }
        Ok(modules)
    }

    fn module(&mut self) -> Result<LoginModule> {
        let class = self.name().to_owned();
        let flag = self.name().to_ascii_lowercase();
        ensure!(
            ["required", "requisite", "sufficient", "optional"].contains(&flag.as_str()),
            "expected a login module's class and then the word 'required'"
        );
        let mut options = Vec::new();
        // Java insists on the final ';', but nothing is ambiguous without it.
        while !self.eat(';') && !matches!(self.peek(), None | Some('}')) {
            let name = self.name().to_owned();
            ensure!(
                !name.is_empty() && self.eat('='),
                "option {} is not name=\"value\"; look for a missing quote, or one inside a value",
                options.len() + 1
            );
            options.push(ModuleOption {
                name,
                value: self.value()?,
            });
        }
        Ok(LoginModule { class, options })
    }

    fn name(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || "._-$".contains(c))
    }

    fn value(&mut self) -> Result<String> {
        let Some(quote @ ('"' | '\'')) = self.peek() else {
            let bare = self.take_while(|c| !c.is_ascii_whitespace() && !";{}\"'".contains(c));
            ensure!(
                !bare.is_empty() && !bare.contains('='),
                "a value is missing, or needs quotes"
            );
            return Ok(bare.to_owned());
        };
        self.rest = &self.rest[1..];
        let mut value = String::new();
        loop {
            match self.next() {
                Some(c) if c == quote => return Ok(value),
                Some('\\') => value.extend(self.escape()),
                None | Some('\n' | '\r') => bail!("a quote is not closed"),
                Some(c) => value.push(c),
            }
        }
    }

    /// Reads what follows a backslash as Java's `StreamTokenizer` does, octal escapes included.
    fn escape(&mut self) -> Option<char> {
        let max_digits = if self.rest.starts_with(['0', '1', '2', '3']) {
            3
        } else {
            2
        };
        let digits = self
            .rest
            .chars()
            .take(max_digits)
            .take_while(|c| c.is_digit(8))
            .count();
        if let Ok(code) = u8::from_str_radix(&self.rest[..digits], 8) {
            self.rest = &self.rest[digits..];
            return Some(code.into());
        }
        Some(match self.next()? {
            'a' => '\x07',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            other => other,
        })
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// The next character that is neither space nor comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return self.rest.chars().next(),
            };
            self.rest = self.rest[2..]
                .split_once(end)
                .map_or("", |(_, after)| after);
        }
    }

    fn eat(&mut self, expected: char) -> bool {
        self.peek() == Some(expected) && self.next().is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.peek();
        let end = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn options(module: LoginModule) -> Vec<[String; 2]> {
        module
            .options
            .into_iter()
            .map(|option| [option.name, option.value])
            .collect()
    }

    #[test]
    fn values_are_read_as_java_reads_them() {
        for (written, value) in [
            (r#""a b;c""#, "a b;c"),
            (r#"'say "hi"'"#, "say \"hi\""),
            (r#""a\"b\\c\td\101\477\q""#, "a\"b\\c\tdA'7q"),
            (r#""// /* x */""#, "// /* x */"),
            ("$ConnectionString", "$ConnectionString"),
            // This is "voilà" saved as UTF-8 and read as ISO-8859-1. It ends in a no-break space.
            ("voil\u{c3}\u{a0}", "voil\u{c3}\u{a0}"),
            ("/* why */ true // really\n", "true"),
        ] {
            let module = parse_inline(&format!("a.B required k = {written};")).unwrap();
            assert_eq!(options(module), [["k", value]]);
        }
    }

    #[test]
    fn malformed_modules_are_refused() {
        for text in [
            "",
            r#"a.B username="u";"#,
            r#"a.B required username="u password="p";"#,
            r#"a.B required password="a"b";"#,
            r#"a.B required password="p;"#,
            "a.B required username= password=p;",
            "a.B required; c.D required;",
        ] {
            assert!(parse_inline(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_file_yields_its_client_section() {
        let text = "// logins\nClient { z.K required user=\"zk\"; };\n\
                    KafkaClient {\n  a.B required\n  user=\"kafka\";\n};\nKafkaServer { c.D optional; };";
        assert_eq!(options(parse_file(text).unwrap()), [["user", "kafka"]]);

        let error = |text| format!("{:#}", parse_file(text).err().unwrap());
        assert_eq!(
            error("KafkaClient {\n a.B required\n k=\"v"),
            "line 3: a quote is not closed"
        );
        assert!(error("Client { a.B required; };").contains("no login module in a KafkaClient"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_options_survive_writing_and_reading(
            given in prop::collection::vec(("[a-zA-Z][a-zA-Z0-9_.]{0,9}", r#"(\PC|["'\\;=/*{}\n ]){0,12}"#), 0..5),
            quote in "['\"]",
            gap in r"( |\t|\n| /\* ; \*/ | // '\n){1,3}",
            end in ";?",
        ) {
            let mut text = format!("a.B{gap}required");
            for (name, value) in &given {
                let value = value.replace('\\', r"\\").replace(&quote, &format!(r"\{quote}")).replace('\n', r"\n");
                text += &format!("{gap}{name}={quote}{value}{quote}");
            }
            text += &end;
            let expected: Vec<[String; 2]> = given.into_iter().map(Into::into).collect();
            prop_assert_eq!(&options(parse_inline(&text).unwrap()), &expected);
            let file = format!("KafkaClient {{{gap}{text}{gap}}};");
            prop_assert_eq!(&options(parse_file(&file).unwrap()), &expected);
        }

        #[test]
        fn damage_neither_panics_nor_quotes_the_text(
            start in 0..44usize,
            cut in 0..3usize,
            noise in r#"["'\\;={}/*é0-7 \n]{0,3}"#,
        ) {
            let mut text = r#"a.B required username="ZZZ" password="ZZZZZZ";"#.to_owned();
            text.replace_range(start..start + cut, &noise);
            for error in [parse_inline(&text).err(), parse_file(&format!("KafkaClient {{ {text} }};")).err()] {
                let message = error.map(|error| format!("{error:#}")).unwrap_or_default();
                prop_assert!(!message.contains('Z'), "{}", message);
            }
        }
    }
}
