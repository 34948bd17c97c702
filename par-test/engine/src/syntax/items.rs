//! The top level of a file.

use super::Dialect;
use super::ast::{Alias, Declaration, Definition, File, Header, Import, Primitive, Type, TypeKind};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::{Error, Result};

const ITEM_WORDS: &[&str] = &["def", "dec", "type", "export", "import"];

impl Parser<'_> {
    pub(super) fn file(mut self, errors: &mut Vec<Error>) -> File {
        let mut file = File::default();
        while !self.at(Kind::End) {
            let start = self.position;
            if let Err(error) = self.item(&mut file) {
                errors.push(error);
                self.skip(usize::from(self.position == start));
                while !self.at(Kind::End) && !self.at_fresh_item() {
                    self.advance();
                }
            }
        }
        file
    }

    fn at_fresh_item(&self) -> bool {
        self.is_in_first_column() && ITEM_WORDS.contains(&self.word(0))
    }

    fn item(&mut self, file: &mut File) -> Result<()> {
        let is_first = self.position == 0;
        let is_exported = self.eat_word("export");
        match self.word(0) {
            "module" if is_first => {
                self.advance();
                let name = self.name(Kind::Upper, "the module's name")?;
                file.header = Some(Header { name, is_exported });
                Ok(())
            }
            "import" if !is_exported => {
                self.advance();
                let mut import =
                    |parser: &mut Self| parser.import().map(|it| file.imports.push(it));
                if self.at(Kind::OpenBrace) { self.braces(import) } else { import(self) }
            }
            "def" if !is_exported => self.definition().map(|it| file.definitions.push(it)),
            _ if is_exported && self.at(Kind::OpenBrace) => {
                self.braces(|parser| parser.signature(file, true))
            }
            _ => self.signature(file, is_exported),
        }
    }

    fn signature(&mut self, file: &mut File, is_exported: bool) -> Result<()> {
        if self.eat_word("type") {
            file.aliases.push(self.alias(is_exported)?);
        } else if self.eat_word("dec") {
            let name = self.name(Kind::Upper, "an upper-case name")?;
            self.expect(Kind::Colon, "`:`")?;
            file.declarations.push(Declaration { name, is_exported, annotation: self.type_()? });
        } else if self.word(0) == "def" {
            return Err(Error::new(self.span(), "a definition cannot be exported")
                .label("only `type` and `dec` can")
                .hint("export its declaration: `export dec Name : Type`"));
        } else {
            return Err(self.expected("`def`, `dec` or `type`"));
        }
        Ok(())
    }

    /// A folder's name may be any run of letters, digits and dashes, so tokens are glued together.
    fn import(&mut self) -> Result<Import> {
        let start = self.span();
        let is_foreign = self.eat(Kind::At);
        let first = self.span();
        let is_part = |kind| {
            matches!(kind, Kind::Lower | Kind::Upper | Kind::Integer | Kind::Slash | Kind::Minus)
        };
        if !is_part(self.kind(0)) {
            return Err(self.expected("a module's path, such as `@core/List`"));
        }
        self.advance();
        while is_part(self.kind(0)) && self.touches(0) {
            self.advance();
        }
        let (span, text) = (self.since(start), self.text_of(self.since(first)));
        let (package, path) = match text.split_once('/') {
            Some((package, path)) if is_foreign => (Some(package.to_owned()), path),
            None if is_foreign => return Err(self.expected("`/` and a module's path")),
            _ => (None, text),
        };
        let name = match self.eat_word("as") {
            true => self.name(Kind::Upper, "an upper-case name")?.symbol,
            false => self.symbols.intern(path.rsplit('/').next().unwrap_or(path)),
        };
        Ok(Import { span, package, path: path.to_owned(), name })
    }

    fn alias(&mut self, is_exported: bool) -> Result<Alias> {
        let name = self.name(Kind::Upper, "an upper-case name")?;
        let binders = if self.at(Kind::Less) { self.implicit_binders()? } else { Vec::new() };
        if let Some(it) = binders.iter().find(|it| it.constraint != super::ast::Constraint::Any) {
            return Err(Error::new(it.name.span, "the parameter of a type cannot be constrained")
                .label("has a constraint")
                .hint("put the constraint on the functions that use the type"));
        }
        self.expect(Kind::Equal, "`=`")?;
        let body = match self.eat_external() {
            true => self.primitive(self.text_of(name.span))?,
            false => self.type_()?,
        };
        Ok(Alias {
            name,
            is_exported,
            parameters: binders.iter().map(|it| it.name).collect(),
            body,
        })
    }

    fn primitive(&self, name: &str) -> Result<Type> {
        let primitive = match name {
            "Nat" => Primitive::Nat,
            "Int" => Primitive::Int,
            "Float" => Primitive::Float,
            "String" => Primitive::String,
            "Char" => Primitive::Char,
            "Byte" => Primitive::Byte,
            "Bytes" => Primitive::Bytes,
            _ => return Err(self.expected("a primitive type")),
        };
        Ok(Type { span: self.previous(), kind: TypeKind::Primitive(primitive) })
    }

    fn definition(&mut self) -> Result<Definition> {
        self.advance();
        let name = self.name(Kind::Upper, "an upper-case name")?;
        let annotation = self.annotation()?;
        self.expect(Kind::Equal, "`=`")?;
        let body = if self.eat_external() { None } else { Some(self.expression()?) };
        Ok(Definition { name, annotation, body })
    }

    fn eat_external(&mut self) -> bool {
        self.dialect == Dialect::Library && self.eat_word("external")
    }
}
