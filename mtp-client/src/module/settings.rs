//! Run settings: the user's, with what testrig needs added.

use std::path::Path;

use testrig_model::Problem;

use crate::documents::{Element, unreadable};

/// In design mode NUnit takes any name in a selection, and every adapter gives source lines.
pub(super) fn merged(own: Option<&Path>) -> Result<Element, Problem> {
    let mut settings = own.map_or_else(|| Ok(Element::new("RunSettings", &[])), Element::read)?;
    if let Some(file) = own.filter(|_| !settings.is("RunSettings")) {
        return Err(unreadable(file, None, "its root element is not RunSettings"));
    }
    settings.at("RunConfiguration.DesignMode").text = "true".into();
    settings.at("RunConfiguration.CollectSourceInformation").text = "true".into();
    Ok(settings)
}

/// Applies an argument as `dotnet test --` takes it, and says whether it was one.
pub(super) fn apply(settings: &mut Element, argument: &str) -> bool {
    if let Some(inner) = argument.strip_prefix("TestRunParameters.Parameter(") {
        let quoted: Vec<&str> = inner.splitn(4, '"').collect();
        let [_, name, _, rest] = quoted[..] else { return false };
        let value = rest.rsplit_once('"').map_or(rest, |(value, _)| value);
        let parameters = &mut settings.at("TestRunParameters").children;
        parameters.retain(|it| it.attribute("name") != Some(name));
        parameters.push(Element::new("Parameter", &[("name", name), ("value", value)]));
        return true;
    }
    let is_name = |it: &str| {
        it.starts_with(char::is_alphabetic) && it.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let setting = argument.split_once('=').filter(|(path, _)| path.split('.').all(is_name));
    setting.map(|(path, value)| settings.at(path).text = value.into()).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_settings_stay_beside_ours() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}<?xml version='1.0'?>\r\n<RunSettings><!-- c --><RunConfiguration>\
            <DesignMode>false</DesignMode><X>a &amp; b</X></RunConfiguration></RunSettings>";
        std::fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
            .unwrap();
        let mut settings = merged(Some(file.path())).unwrap();
        assert!(apply(&mut settings, "NUnit.Where=cat == <A>"));
        assert!(apply(&mut settings, r#"TestRunParameters.Parameter(name="a", value="b"c")"#));
        assert!(!apply(&mut settings, "--filter=x"));
        assert_eq!(
            settings.to_string(),
            "<RunSettings><RunConfiguration><DesignMode>true</DesignMode><X>a &amp; b</X>\
             <CollectSourceInformation>true</CollectSourceInformation></RunConfiguration>\
             <NUnit><Where>cat == &lt;A&gt;</Where></NUnit><TestRunParameters>\
             <Parameter name=\"a\" value=\"b&quot;c\"></Parameter></TestRunParameters></RunSettings>"
        );
        std::fs::write(&file, "<RunSettings>\n<A>\n</B>").unwrap();
        assert_eq!(merged(Some(file.path())).unwrap_err().location.unwrap().line, Some(3));
    }
}
