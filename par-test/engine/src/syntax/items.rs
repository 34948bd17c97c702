//! The top level of a file: its header, then its imports, then its types and definitions.

use super::ast::{
    Alias, Constraint, Declaration, Definition, File, Header, Import, Primitive, Type, TypeKind,
};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::{Error, Result};

const ITEM_WORDS: &[&str] = &["def", "dec", "type", "export", "import"];

impl Parser<'_> {
    pub(super) fn file(mut self, errors: &mut Vec<Error>) -> File {
        let mut file = File::default();
        while !self.at(Kind::End) {
            let start = self.position;
            if let Err(error) = self.nested(|parser| parser.top_item(&mut file)) {
                errors.push(error);
                // One mistake gives one error: go on at what surely starts an item.
                if self.position == start {
                    self.advance();
                }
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

    fn top_item(&mut self, file: &mut File) -> Result<()> {
        let is_first = self.position == 0;
        let is_exported = self.eat_word("export");
        match self.word(0) {
            "module" if is_first => {
                self.advance();
                let name = self.name(Kind::Upper, "the module's name")?;
                file.header = Some(Header { name, is_exported });
            }
            "import" if !is_exported => self.imports(file)?,
            "def" if !is_exported => file.definitions.push(self.definition()?),
            _ if is_exported && self.eat(Kind::OpenBrace) => {
                while !self.eat(Kind::CloseBrace) {
                    self.signature(file, true)?;
                }
            }
            _ => self.signature(file, is_exported)?,
        }
        Ok(())
    }

    fn signature(&mut self, file: &mut File, is_exported: bool) -> Result<()> {
        if self.eat_word("type") {
            file.aliases.push(self.nested(|parser| parser.alias(is_exported))?);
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

    fn imports(&mut self, file: &mut File) -> Result<()> {
        let keyword = self.advance();
        if !file.aliases.is_empty() || !file.declarations.is_empty() || !file.definitions.is_empty()
        {
            return Err(Error::new(keyword, "imports come before everything but the header")
                .label("comes after a `type`, `dec` or `def`")
                .hint("move it up, to just under the `module` line"));
        }
        let mut import = |parser: &mut Self| {
            file.imports.push(parser.import()?);
            Ok(())
        };
        if self.at(Kind::OpenBrace) { self.braces(import) } else { import(self) }
    }

    fn import(&mut self) -> Result<Import> {
        let start = self.span();
        let mut package = None;
        if self.eat(Kind::At) {
            let alias = self.name(Kind::Lower, "a dependency's alias, such as `core`")?;
            package = Some(self.text_of(alias.span).to_owned());
            self.refuse_dash()?;
            self.expect(Kind::Slash, "`/` and a module's path")?;
        }
        let mut path = self.path_segment()?.to_owned();
        while self.eat(Kind::Slash) {
            path.push('/');
            path.push_str(self.path_segment()?);
        }
        let span = self.since(start);
        let mut alias = None;
        if self.eat_word("as") {
            alias = Some(self.name(Kind::Upper, "an upper-case name")?.symbol);
        }
        Ok(Import { span, package, path, alias })
    }

    fn path_segment(&mut self) -> Result<&str> {
        let kind = if self.at(Kind::Upper) { Kind::Upper } else { Kind::Lower };
        let segment = self.name(kind, "a module's path, such as `@core/List`")?;
        self.refuse_dash()?;
        Ok(self.text_of(segment.span))
    }

    fn refuse_dash(&self) -> Result<()> {
        if self.text_of(self.span()).starts_with('-') {
            return Err(Error::new(self.span(), "a name in an import cannot hold a dash")
                .label("only letters, digits and `_` can")
                .hint("rename the folder or the dependency, with `_` for `-`"));
        }
        Ok(())
    }

    fn alias(&mut self, is_exported: bool) -> Result<Alias> {
        let name = self.name(Kind::Upper, "an upper-case name")?;
        let binders = if self.at(Kind::Less) { self.implicit_binders()? } else { Vec::new() };
        let mut parameters = Vec::new();
        for binder in binders {
            if binder.constraint != Constraint::Any {
                let message = "the parameter of a type cannot be constrained";
                return Err(Error::new(binder.name.span, message)
                    .label("has a constraint")
                    .hint("put the constraint on the functions that use the type"));
            }
            parameters.push(binder.name);
        }
        self.expect(Kind::Equal, "`=`")?;
        let body = if self.eat_external() {
            self.primitive(self.text_of(name.span))?
        } else {
            self.type_()?
        };
        Ok(Alias { name, is_exported, parameters, body })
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
        self.binds_todo = false;
        self.mentions.clear();
        let name = self.name(Kind::Upper, "an upper-case name")?;
        let annotation = self.annotation()?;
        self.expect(Kind::Equal, "`=`")?;
        let body = if self.eat_external() { None } else { Some(self.expression()?) };
        let mentions = std::mem::take(&mut self.mentions);
        Ok(Definition { name, annotation, body, span: self.since(name.span), mentions })
    }

    fn eat_external(&mut self) -> bool {
        self.is_built_in && self.eat_word("external")
    }
}
