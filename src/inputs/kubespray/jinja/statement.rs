//! Renders a template file, or the text of a variable.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use fancy_regex::{Captures, Regex};
use minijinja::machinery::ast::{self, Expr, Stmt};
use minijinja::machinery::{parse, parse_expr};
use minijinja::syntax::SyntaxConfig;

use super::expression::Evaluator;
use super::{
    Data, Fault, FaultKind, MAX_SOURCE_BYTES, MAX_WEIGHT, Outcome, Scope, Span, Text, Trace, Val, is_written, literal,
};
use crate::source::{InputError, Layer, Origin, Source, unknown};

/// Filters whose result Ansible never turns back into a list or a dictionary.
const TEXT_FILTERS: [&str; 5] = ["string", "to_json", "to_nice_json", "to_yaml", "to_nice_yaml"];

/// A template file's text, in the form that minijinja parses. Lines keep their numbers.
pub struct TemplateText {
    file: Arc<Source>,
    adapted: Arc<Source>,
}

pub struct Template<'a> {
    text: &'a TemplateText,
    root: Stmt<'a>,
    /// The origin of each line.
    lines: Vec<Rc<Origin>>,
}

impl TemplateText {
    pub fn new(file: Arc<Source>) -> Self {
        let adapted = Source::new(file.path(), &bracket_tuples(&file.text().replace("\r\n", "\n")));
        Self { file, adapted }
    }

    pub fn parse(&self) -> Result<Template<'_>, InputError> {
        let line = |number| self.file.place(self.file.line_range(number));
        let root = parse_jinja(self.adapted.text()).map_err(|error| InputError {
            place: line(error.line().unwrap_or(1)),
            message: format!("cannot read this template: {}", error.detail().unwrap_or("invalid Jinja")),
        })?;
        let numbers = 1..=self.file.text().lines().count() + 1;
        let lines = numbers.map(|number| Rc::new(Origin::at(Layer::Kubespray, line(number)))).collect();
        Ok(Template { text: self, root, lines })
    }
}

impl Template<'_> {
    /// The file's text, and what would have stopped Ansible. A fault spoils only the value that it is in.
    pub fn render(&self, scope: &dyn Scope) -> (Text, Vec<Fault>) {
        let mut renderer = Renderer::new(scope, Some(self));
        if let Err(fault) = renderer.statement(&self.root) {
            renderer.faults.push(fault);
        }
        (renderer.output, renderer.faults)
    }

    pub fn origin(&self) -> &Origin {
        &self.lines[0]
    }
}

fn parse_jinja(text: &str) -> Result<Stmt<'_>, minijinja::Error> {
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?;
    parse(text, "", syntax)
}

/// minijinja needs the brackets that Jinja lets `for x in "a", "b"` leave out.
fn bracket_tuples(text: &str) -> Cow<'_, str> {
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\{%[-+]?\s*for\s[\w\s,]+?\sin\s+)((?:(?:"[^"]*"|'[^']*'|[\w.]+)\s*,\s*)+(?:"[^"]*"|'[^']*'|[\w.]+))(\s*-?%\})"#)
            .expect("the pattern is valid")
    });
    if text.contains("{%") { BARE.replace_all(text, "$1[$2]$3") } else { text.into() }
}

/// In a variable, unlike in a file, Ansible takes a backslash between `{{` and `}}` as itself.
fn double_backslashes(text: &str) -> Cow<'_, str> {
    static PRINT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("the pattern is valid"));
    if !text.contains('\\') {
        return text.into();
    }
    PRINT.replace_all(text, |found: &Captures<'_, str>| found[0].replace('\\', "\\\\"))
}

fn syntax_fault(error: minijinja::Error) -> Fault {
    Fault::new(FaultKind::Syntax, format!("invalid Jinja: {}", error.detail().unwrap_or("cannot be parsed")), &None)
}

/// A task's `when` or `that`: a boolean, or an unknown.
pub fn evaluate_condition(scope: &dyn Scope, text: &str) -> Outcome {
    let text = text.trim();
    let bare = text.strip_prefix("{{").and_then(|text| text.strip_suffix("}}")).unwrap_or(text);
    Evaluator { scope, locals: Vec::new() }.condition(&parse_expr(bare).map_err(syntax_fault)?)
}

/// A variable's value, typed as by ansible-core 2.16 to 2.18: the result is text, unless it looks like a
/// list, a dictionary or a boolean, or the template only names another variable.
pub fn evaluate_text(scope: &dyn Scope, text: &str) -> Outcome {
    if !["{{", "{%", "{#"].iter().any(|opening| text.contains(opening)) {
        return Ok(text.into());
    }
    if text.len() > MAX_SOURCE_BYTES {
        let message = format!("a variable's template is longer than {} KiB", MAX_SOURCE_BYTES >> 10);
        return Err(Fault::new(FaultKind::Limit, message, &None));
    }
    let escaped = double_backslashes(text);
    let adapted = bracket_tuples(&escaped);
    let root = parse_jinja(&adapted).map_err(syntax_fault)?;
    let mut renderer = Renderer::new(scope, None);
    renderer.statement(&root)?;
    let only = match &root {
        Stmt::Template(template) if let [Stmt::EmitExpr(emit)] = &template.children[..] => Some(&emit.expr),
        _ => None,
    };
    let names_variable = matches!(only, Some(Expr::Var(_)));
    if let Some(last) =
        renderer.last.filter(|last| only.is_some() || last.to_string() == renderer.output.as_str().trim())
    {
        match last.data {
            Data::List(_) | Data::Map(_) | Data::Unknown { .. } => return Ok(last),
            Data::Int(_) | Data::Float(_) | Data::None if names_variable => return Ok(last),
            Data::Text(_) if matches!(only, Some(Expr::Filter(filter)) if TEXT_FILTERS.contains(&filter.name)) => {
                return Ok(last);
            }
            _ => {}
        }
    }
    let rendered = Val::from(renderer.output);
    let text = rendered.as_str().unwrap_or_default();
    let looks_typed = text.starts_with(['[', '{']) || matches!(text, "True" | "False");
    if looks_typed && text.len() > MAX_SOURCE_BYTES {
        return Err(Fault::unsupported("so long a list written as text"));
    }
    let typed = if looks_typed { literal(text) } else { None };
    Ok(typed.map(|typed| typed.traced(rendered.trace.clone())).unwrap_or(rendered))
}

struct Renderer<'a> {
    evaluator: Evaluator<'a>,
    /// Absent for a variable, which has no value at all once a part of it fails.
    file: Option<&'a Template<'a>>,
    output: Text,
    /// The value that was printed last.
    last: Option<Val>,
    /// The user's variable that switched on the branch being rendered.
    cause: Trace,
    /// The unknown that decides whether this branch is rendered at all.
    doubt: Option<Val>,
    faults: Vec<Fault>,
}

impl<'a> Renderer<'a> {
    fn new(scope: &'a dyn Scope, file: Option<&'a Template<'a>>) -> Self {
        let evaluator = Evaluator { scope, locals: Vec::new() };
        Self { evaluator, file, output: Text::default(), last: None, cause: None, doubt: None, faults: Vec::new() }
    }

    fn body(&mut self, body: &[Stmt<'_>]) -> Outcome<()> {
        let budget = self.evaluator.scope.budget();
        budget.nested(|| body.iter().try_for_each(|statement| self.statement(statement)))
    }

    fn statement(&mut self, statement: &Stmt<'_>) -> Outcome<()> {
        if self.output.as_str().len() > MAX_WEIGHT {
            return Err(Fault::too_large());
        }
        match statement {
            Stmt::Template(template) => self.body(&template.children),
            Stmt::EmitRaw(raw) => self.fixed_text(raw.raw),
            Stmt::EmitExpr(emit) => self.print(&emit.expr),
            Stmt::IfCond(branch) => self.branch(branch),
            Stmt::ForLoop(each) => self.each(each),
            Stmt::Set(set) => {
                let value = self.recover(self.evaluator.value(&set.expr))?;
                self.bind(&set.target, self.doubt.clone().unwrap_or(value))
            }
            Stmt::SetBlock(set) if set.filter.is_none() => {
                let outer = std::mem::take(&mut self.output);
                self.body(&set.body)?;
                let captured = std::mem::replace(&mut self.output, outer);
                self.bind(&set.target, self.doubt.clone().unwrap_or(captured.into()))
            }
            _ => Err(Fault::unsupported("Jinja statements other than if and for and set")),
        }
    }

    /// In a file, turns a fault into an unknown and carries on.
    fn recover(&mut self, outcome: Outcome) -> Outcome {
        match outcome {
            Err(fault) if self.file.is_some() && fault.kind != FaultKind::Limit => {
                if self.doubt.is_none() {
                    self.faults.push(fault.clone());
                }
                Ok(fault.into_unknown())
            }
            outcome => outcome,
        }
    }

    fn fixed_text(&mut self, raw: &str) -> Outcome<()> {
        self.evaluator.scope.budget().spend(1 + raw.len() / 64)?;
        let Some(file) = self.file else {
            self.output.push(raw, &self.cause);
            return Ok(());
        };
        let source = &file.text.adapted;
        let offset = raw.as_ptr().addr().wrapping_sub(source.text().as_ptr().addr());
        let first = source.place(offset..offset).line() - 1;
        for (index, line) in raw.split_inclusive('\n').enumerate() {
            let trace = self.cause.clone().or_else(|| file.lines.get(first + index).cloned());
            self.output.push_span(line, Span { trace, fixed: true, ..Span::default() });
        }
        Ok(())
    }

    fn print(&mut self, expr: &Expr<'_>) -> Outcome<()> {
        let value = self.evaluator.value(expr).and_then(|value| {
            value.items().iter().try_fold(value.defined()?, |whole, item| item.defined().map(|_| whole)).cloned()
        });
        let value = self.recover(value)?;
        self.evaluator.scope.budget().spend(value.weight() / 64)?;
        if self.file.is_some() && value.is_unknown() && self.output.is_at_line_start() && pastes_yaml(expr) {
            let mark = unknown::mark(&value.reason());
            self.output.push(&format!("{mark}: {mark}"), &value.trace);
        } else if !matches!(value.data, Data::None) {
            self.output.push_value(&value);
        }
        self.last = Some(value);
        Ok(())
    }

    fn branch(&mut self, branch: &ast::IfCond<'_>) -> Outcome<()> {
        let condition = self.recover(self.evaluator.condition(&branch.expr))?;
        let outer = self.cause.clone();
        if is_written(&condition.trace) && is_switch(&branch.expr) {
            self.cause.clone_from(&condition.trace);
        }
        match condition.truth() {
            Some(true) => self.body(&branch.true_body),
            Some(false) => self.body(&branch.false_body),
            None => self
                .perhaps(&condition, |this| this.body(&branch.true_body).and_then(|()| this.body(&branch.false_body))),
        }?;
        self.cause = outer;
        Ok(())
    }

    /// Renders what may or may not be written, marked as such.
    fn perhaps(&mut self, unknown: &Val, render: impl FnOnce(&mut Self) -> Outcome<()>) -> Outcome<()> {
        if self.file.is_none() {
            return Err(Fault::new(FaultKind::Unknowable, unknown.reason(), &unknown.trace));
        }
        let (start, outer) = (self.output.as_str().len(), self.doubt.replace(unknown.clone().existing(true)));
        render(self)?;
        self.output.doubt_from(start, &unknown.reason());
        self.doubt = outer;
        Ok(())
    }

    fn each(&mut self, each: &ast::ForLoop<'_>) -> Outcome<()> {
        let items = self.evaluator.value(&each.iter).and_then(|whole| self.selected(each, &whole));
        let items = self.recover(items)?;
        let outer = self.evaluator.locals.len();
        let unknown_items = [items.clone().existing(false)];
        let visited = if items.is_unknown() { &unknown_items } else { items.items() };
        for (index, item) in visited.iter().enumerate() {
            self.bind(&each.target, item.clone().existing(true))?;
            self.evaluator.locals.push(("loop".to_owned(), loop_state(index as i64, visited.len() as i64)));
            if item.may_be_absent() {
                self.perhaps(item, |this| this.body(&each.body))
            } else {
                self.body(&each.body)
            }?;
            self.evaluator.locals.truncate(outer);
        }
        if visited.is_empty() { self.body(&each.else_body) } else { Ok(()) }
    }

    /// The items that pass the loop's own `if`.
    fn selected(&mut self, each: &ast::ForLoop<'_>, whole: &Val) -> Outcome {
        self.evaluator.expect_list(whole);
        let Some(filter) = &each.filter_expr else { return whole.iterate().map(Val::list) };
        let (outer, mut kept) = (self.evaluator.locals.len(), Vec::new());
        for item in whole.iterate()? {
            self.bind(&each.target, item.clone())?;
            let condition = self.evaluator.condition(filter);
            self.evaluator.locals.truncate(outer);
            match condition? {
                doubt if doubt.is_unknown() => kept.push(doubt.existing(false)),
                condition => kept.extend((condition.truth() == Some(true)).then_some(item)),
            }
        }
        Ok(Val::list(kept))
    }

    fn bind(&mut self, target: &Expr<'_>, value: Val) -> Outcome<()> {
        let targets = match target {
            Expr::Var(var) => {
                self.evaluator.locals.push((var.id.to_owned(), value));
                return Ok(());
            }
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            _ => return Err(Fault::unsupported("an assignment to an attribute")),
        };
        let parts = if value.is_unknown() { vec![value.clone(); targets.len()] } else { value.iterate()? };
        if parts.len() != targets.len() {
            return Err(Fault::invalid(format!("{} values are needed, not {}", targets.len(), parts.len()), &value));
        }
        targets.iter().zip(parts).try_for_each(|(target, part)| self.bind(target, part))
    }
}

/// Whether a condition is one variable that turns something on or off.
fn is_switch(expr: &Expr<'_>) -> bool {
    match expr {
        Expr::Var(_) => true,
        Expr::UnaryOp(not) => is_switch(&not.expr),
        Expr::Filter(filter) => {
            matches!(filter.name, "bool" | "default" | "d") && filter.expr.as_ref().is_some_and(is_switch)
        }
        _ => false,
    }
}

/// Whether the expression prints whole `key: value` lines, so that an unknown one must look like such a line.
fn pastes_yaml(expr: &Expr<'_>) -> bool {
    matches!(expr, Expr::Filter(filter) if filter.name.ends_with("yaml") || matches!(filter.name, "indent" | "replace"))
}

fn loop_state(index: i64, length: i64) -> Val {
    let numbers = [("index", index + 1), ("index0", index), ("length", length), ("revindex", length - index)];
    let ends = [("first", index == 0), ("last", index + 1 == length)];
    let pairs = numbers.map(|(name, number)| (name.into(), number.into()));
    Data::Map(pairs.into_iter().chain(ends.map(|(name, is)| (name.into(), is.into()))).collect()).into()
}
