//! The methods of a [`Handle`] that provide or wait for a whole value.

use num_bigint::{BigInt, Sign};

use super::handle::wrong;
use super::protocol::Step;
use super::{Handle, HandleError, Verdict};
use crate::code::label;
use crate::syntax::ast::Primitive;
use crate::vm::value::Value;

impl Handle {
    /// Provides a `String`, which will also do for `Bytes`, or for a `Char` if it is one.
    pub fn provide_string(self, text: &str) {
        let is_char = text.chars().take(2).count() == 1;
        self.provide_primitive(Value::string(text), "a string", |wanted| match wanted {
            Primitive::Char => is_char,
            _ => matches!(wanted, Primitive::String | Primitive::Bytes),
        });
    }

    /// Provides `Bytes`, or a `Byte` if it is one.
    pub fn provide_bytes(self, bytes: &[u8]) {
        self.provide_primitive(Value::bytes(bytes), "bytes", |wanted| {
            wanted == Primitive::Bytes || (wanted == Primitive::Byte && bytes.len() == 1)
        });
    }

    /// Provides an `Int`, or a `Nat` if it is not negative.
    pub fn provide_int(self, number: i64) {
        self.provide_big_int(number.into());
    }

    /// Like [`provide_int`](Self::provide_int), for a number of any size.
    pub fn provide_big_int(self, number: BigInt) {
        let is_negative = number.sign() == Sign::Minus;
        let given = if is_negative { "a negative integer" } else { "an integer" };
        self.provide_primitive(Value::integer(number), given, |wanted| {
            wanted == Primitive::Int || (wanted == Primitive::Nat && !is_negative)
        });
    }

    /// Provides a `Float`.
    pub fn provide_float(self, number: f64) {
        self.provide_primitive(Value::float(number), "a float", |wanted| {
            wanted == Primitive::Float
        });
    }

    /// Provides a `Bool`.
    pub fn provide_bool(self, holds: bool) {
        let name = if holds { "true" } else { "false" };
        let is_wanted = match self.protocol.next() {
            Step::Choice(branches) => {
                branches.get(name).is_some_and(|rest| matches!(rest.next(), Step::Continuation))
            }
            step => matches!(step, Step::Any(_)),
        };
        self.provide_if(is_wanted, Value::boolean(holds), || "a boolean".into());
    }

    /// Provides a `List`. `provide_item` gets a handle for each item.
    ///
    /// ```
    /// use par_engine::{Handle, Program, RunOptions, Sources, Type};
    ///
    /// let text = "def Evens = [all: List<Int>] all->List.Filter(box [n] Int.Mod(n, 2) == 0)";
    /// let program = Program::compile(&Sources::lone("Evens.par", text))?;
    /// let evens = program.definition("Evens").expect("it is defined above");
    ///
    /// let used_as = Type::function(Type::list(Type::int()), Type::list(Type::int()));
    /// let report = evens.run(&used_as, &RunOptions::default(), |mut handle| async move {
    ///     handle.send().provide_list([1, 2, 3, 4], Handle::provide_int);
    ///     assert_eq!(handle.list(Handle::int).await?, [2, 4]);
    ///     Ok(())
    /// });
    /// assert!(report.fault.is_none());
    /// # Ok::<(), par_engine::Diagnostics>(())
    /// ```
    pub fn provide_list<T>(
        mut self,
        items: impl IntoIterator<Item = T>,
        mut provide_item: impl FnMut(Self, T),
    ) {
        let refuse = |handle: Self| handle.provide_if(false, Value::Unit, || "a list".into());
        for item in items {
            if self.signal("item").is_err() {
                return refuse(self);
            }
            provide_item(self.send(), item);
        }
        match self.signal("end") {
            Ok(()) => self.break_(),
            Err(_) => refuse(self),
        }
    }

    fn provide_primitive(self, value: Value, given: &str, fits: impl FnOnce(Primitive) -> bool) {
        let is_wanted = match self.protocol.next() {
            Step::Needs(wanted) => fits(wanted),
            step => matches!(step, Step::Any(_)),
        };
        self.provide_if(is_wanted, value, || given.into());
    }

    /// Waits for a `String`.
    pub async fn string(self) -> Result<String, HandleError> {
        match self.last_arrival("a string").await? {
            Value::String(text) => Ok(String::from_utf8_lossy(text.bytes()).into_owned()),
            other => Err(wrong("a string", &other)),
        }
    }

    /// Waits for `Bytes`.
    pub async fn bytes(self) -> Result<Vec<u8>, HandleError> {
        match self.last_arrival("bytes").await? {
            Value::String(text) | Value::Bytes(text) => Ok(text.bytes().to_vec()),
            other => Err(wrong("bytes", &other)),
        }
    }

    /// Waits for an `Int` that fits 64 bits.
    pub async fn int(self) -> Result<i64, HandleError> {
        match self.last_arrival("an integer").await? {
            Value::Int(number) => Ok(number),
            other => Err(wrong("an integer of 64 bits", &other)),
        }
    }

    /// Waits for an `Int` of any size.
    pub async fn big_int(self) -> Result<BigInt, HandleError> {
        match self.last_arrival("an integer").await? {
            Value::Int(number) => Ok(number.into()),
            Value::Big(number) => Ok(number.0.clone()),
            other => Err(wrong("an integer", &other)),
        }
    }

    /// Waits for a `Float`.
    pub async fn float(self) -> Result<f64, HandleError> {
        let is_integer =
            matches!(self.protocol.next(), Step::Primitive(Primitive::Nat | Primitive::Int));
        match self.last_arrival("a float").await? {
            Value::Float(number) => Ok(number.get()),
            // The generic zero is an integer, whatever its type.
            Value::Int(0) if !is_integer => Ok(0.0),
            other => Err(wrong("a float", &other)),
        }
    }

    /// Waits for a `Bool`.
    pub async fn bool(self) -> Result<bool, HandleError> {
        let value = self.last_arrival("a boolean").await?;
        match value.label() {
            Some(label::TRUE) => Ok(true),
            Some(label::FALSE) => Ok(false),
            _ => Err(wrong("a boolean", &value)),
        }
    }

    /// Waits for a `Bool`. A false one comes with what decided it.
    pub async fn boolean(self) -> Result<Verdict, HandleError> {
        let bridge = self.bridge.clone();
        let value = self.last_arrival("a boolean").await?;
        Verdict::of(&value, &bridge.code).ok_or_else(|| wrong("a boolean", &value))
    }

    /// Waits for a `List`, and reads each item with `read_item`.
    pub async fn list<T, F>(
        mut self,
        mut read_item: impl FnMut(Self) -> F,
    ) -> Result<Vec<T>, HandleError>
    where
        F: Future<Output = Result<T, HandleError>>,
    {
        let mut items = Vec::new();
        loop {
            match self.case().await?.as_str() {
                "item" => items.push(read_item(self.receive().await?).await?),
                "end" => return self.continue_().await.map(|()| items),
                _ => {
                    return Err(HandleError::Mismatch {
                        expected: "a list",
                        found: "another branch",
                    });
                }
            }
        }
    }
}
