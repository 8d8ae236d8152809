//! From an expression's text to its syntax tree.

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue};
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, TokenKind};

use super::Fault;

const MAX_BYTES: usize = 100_000;
/// The parser and the checker recurse for each bracket, and for each link of a chain such as `a.b.c` or `a + b + c`.
const MAX_NESTING: usize = 30;
const MAX_LINKS: usize = 256;

pub fn is_too_large(text: &str) -> bool {
    use TokenKind::*;

    if text.len() > MAX_BYTES {
        return true;
    }
    let mut lexer = Lexer::new(text);
    let (mut nesting, mut links) = (0usize, 0usize);
    while nesting <= MAX_NESTING && links <= MAX_LINKS {
        match lexer.lex().kind {
            TokEnd | TokError => return false,
            TokLeftParen | TokLeftBracket | TokLeftBrace => (nesting, links) = (nesting + 1, links + 1),
            TokRightParen | TokRightBracket | TokRightBrace => nesting = nesting.saturating_sub(1),
            // A chain of `&&` or `||` becomes a balanced tree.
            TokLogicalAnd | TokLogicalOr | TokComma | TokColon | TokWhitespace | TokComment => {}
            TokIdent | TokString | TokBytes | TokInt | TokUint | TokFloat | TokTrue | TokFalse | TokNull => {}
            _ => links += 1,
        }
    }
    true
}

/// The text must not be [too large](is_too_large).
pub fn parse(text: &str) -> Result<IdedExpr, Fault> {
    check_tokens(text)?;
    PrattParser::new().enable_optional_syntax(true).parse(text).map_err(|errors| match errors.errors.first() {
        Some(error) => {
            let reason: String = error.msg.trim_start_matches("Syntax error: ").chars().take(80).collect();
            Fault::new(reason, format!("mend it at column {} of its line {}", error.pos.1, error.pos.0))
        }
        None => Fault::new("it does not parse", "mend its syntax"),
    })
}

pub fn name_in(part: &IdedExpr) -> Option<&str> {
    match &part.expr {
        Expr::Ident(name) => Some(name.trim_start_matches('.')),
        _ => None,
    }
}

pub fn text_in(part: &IdedExpr) -> Option<&str> {
    match &part.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// The usual slips, in plain words. The parser is also spared a token that ends inside a character.
fn check_tokens(text: &str) -> Result<(), Fault> {
    let mut lexer = Lexer::new(text);
    loop {
        let token = lexer.lex();
        let first = text.get(token.start..).and_then(|rest| rest.chars().next());
        let (reason, help) = match (token.kind, first) {
            (TokenKind::TokEnd, _) => return Ok(()),
            (TokenKind::TokEqual, _) => ("a single `=` is no operator", "write `==`"),
            (_, Some('`')) => ("a name cannot stand in backquotes", "write it as a key, as in `['a-b']`"),
            (TokenKind::TokError, Some('&' | '|')) => ("a single `&` or `|` is no operator", "write `&&` or `||`"),
            (TokenKind::TokError, Some('\'' | '"')) => ("a string is not closed on its line", "close it"),
            (TokenKind::TokError, _) => ("it holds a character that CEL lacks", "put strings in plain quotes"),
            _ => continue,
        };
        return Err(Fault::new(reason, help));
    }
}
