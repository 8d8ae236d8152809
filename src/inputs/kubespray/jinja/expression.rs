//! Evaluates an expression.

use minijinja::machinery::ast::{self, BinOpKind, CallArg, Expr, UnaryOpKind};

use super::{
    Args, Fault, FaultKind, Misreading, Outcome, Scope, Val, filters, methods, operators, predicates, stronger,
};

/// Bytes of a value that count as one step when something reads all of it.
const BYTES_PER_STEP: usize = 16;

pub struct Evaluator<'a> {
    pub scope: &'a dyn Scope,
    /// What `set` and `for` have bound, innermost last.
    pub locals: Vec<(String, Val)>,
}

impl Evaluator<'_> {
    pub fn value(&self, expr: &Expr<'_>) -> Outcome {
        self.scope.budget().nested(|| self.step(expr)?.within_limit())
    }

    fn step(&self, expr: &Expr<'_>) -> Outcome {
        match expr {
            Expr::Const(constant) => Ok(Val::from_engine(&constant.value)),
            Expr::Var(var) => match self.locals.iter().rfind(|(name, _)| name == var.id) {
                Some((_, value)) => Ok(value.clone()),
                None => self.scope.variable(var.id),
            },
            Expr::GetAttr(get) => operators::item(self.scope, &self.value(&get.expr)?, &get.name.into()),
            Expr::GetItem(get) => {
                operators::item(self.scope, &self.value(&get.expr)?, &self.value(&get.subscript_expr)?)
            }
            Expr::Slice(slice) => self.slice(slice),
            Expr::UnaryOp(unary) if matches!(unary.op, UnaryOpKind::Not) => self.condition(expr),
            Expr::UnaryOp(unary) => operators::binary(&BinOpKind::Sub, &Val::from(0), &self.value(&unary.expr)?),
            Expr::BinOp(binary) => self.binary(binary),
            Expr::Compare(chain) => self.chain(chain),
            Expr::IfExpr(choice) => self.choice(choice),
            Expr::Filter(filter) => self.filter(filter),
            Expr::Test(test) => predicates::holds(test.name, &self.value(&test.expr)?, &self.args(&test.args)?),
            Expr::Call(call) => self.call(call),
            Expr::List(list) => self.list(&list.items),
            Expr::Tuple(tuple) => self.list(&tuple.items),
            Expr::Map(map) => self.map(map),
        }
    }

    /// A boolean, or an unknown. `false and unknown` is false, and `true or unknown` is true, in either order.
    pub fn condition(&self, expr: &Expr<'_>) -> Outcome {
        self.scope.budget().nested(|| match expr {
            Expr::UnaryOp(unary) if matches!(unary.op, UnaryOpKind::Not) => {
                let inner = self.condition(&unary.expr)?;
                Ok(inner.truth().map_or(inner.clone(), |holds| Val::from(!holds).traced(inner.trace)))
            }
            Expr::BinOp(binary) if matches!(binary.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
                let decisive = Some(matches!(binary.op, BinOpKind::ScOr));
                let left = self.condition(&binary.left)?;
                if left.truth() == decisive {
                    return Ok(left);
                }
                match self.condition(&binary.right) {
                    Ok(right) if right.truth() == decisive => Ok(right),
                    _ if left.is_unknown() => Ok(left),
                    right => right.map(|right| right.clone().traced(stronger(&right.trace, &left.trace))),
                }
            }
            _ => self.truth(&self.value(expr)?),
        })
    }

    fn truth(&self, value: &Val) -> Outcome {
        let Some(holds) = value.defined()?.truth() else { return Ok(value.doubt().unwrap_or_else(|| value.clone())) };
        if value.as_str().is_some_and(|text| ["false", "no", "off"].iter().any(|no| text.eq_ignore_ascii_case(no))) {
            self.scope.misread(value, Misreading::AsTrue);
        }
        Ok(Val::from(holds).traced(value.trace.clone()))
    }

    pub fn expect_list(&self, value: &Val) {
        if value.as_str().is_some_and(|text| text.len() > 1) && value.doubt().is_none() {
            self.scope.misread(value, Misreading::AsList);
        }
    }

    /// The value of an operand that is about to be read whole, which costs by its size.
    fn operand(&self, expr: &Expr<'_>) -> Outcome {
        let value = self.value(expr)?;
        self.scope.budget().spend(value.weight() / BYTES_PER_STEP)?;
        Ok(value)
    }

    fn binary(&self, binary: &ast::BinOp<'_>) -> Outcome {
        let left = self.operand(&binary.left)?;
        let (BinOpKind::ScAnd | BinOpKind::ScOr) = binary.op else {
            return operators::binary(&binary.op, &left, &self.operand(&binary.right)?);
        };
        let truth = self.truth(&left)?;
        match truth.truth() {
            None => Ok(truth),
            Some(holds) if holds == matches!(binary.op, BinOpKind::ScOr) => Ok(left),
            Some(_) => self.value(&binary.right),
        }
    }

    fn chain(&self, chain: &ast::Compare<'_>) -> Outcome {
        let (mut left, mut result) = (self.operand(&chain.expr)?, Val::from(true));
        for link in &chain.ops {
            let right = self.operand(&link.expr)?;
            result = operators::compare(&link.op, &left, &right)?;
            if result.truth() != Some(true) {
                break;
            }
            left = right;
        }
        Ok(result)
    }

    fn choice(&self, choice: &ast::IfExpr<'_>) -> Outcome {
        let condition = self.condition(&choice.test_expr)?;
        let branch = |holds| match (holds, &choice.false_expr) {
            (true, _) => self.value(&choice.true_expr),
            (false, Some(otherwise)) => self.value(otherwise),
            (false, None) => Ok("".into()),
        };
        let Some(holds) = condition.truth() else {
            let possible = |holds| branch(holds).unwrap_or_else(Fault::into_unknown);
            return Ok(possible(true).either(possible(false), &condition));
        };
        let value = branch(holds)?;
        Ok(if value.trace.is_none() && !value.is_undefined() { value.traced(condition.trace) } else { value })
    }

    fn slice(&self, slice: &ast::Slice<'_>) -> Outcome {
        if slice.step.is_some() {
            return Err(Fault::unsupported("a slice with a step"));
        }
        let bound = |bound: &Option<Expr<'_>>| bound.as_ref().map(|bound| self.value(bound)).transpose();
        operators::slice(&self.operand(&slice.expr)?, bound(&slice.start)?, bound(&slice.stop)?)
    }

    fn filter(&self, filter: &ast::Filter<'_>) -> Outcome {
        let input = filter.expr.as_ref().ok_or_else(|| Fault::unsupported("a filter block"))?;
        let input = self.operand(input)?;
        if filter.name == "join" {
            self.expect_list(&input);
        }
        let result = filters::apply(self.scope, filter.name, &input, &self.args(&filter.args)?);
        // A filter has no side effects, so one that cannot be evaluated spoils only its own result.
        result.or_else(|fault| if fault.kind == FaultKind::Unknowable { Ok(fault.into_unknown()) } else { Err(fault) })
    }

    fn call(&self, call: &ast::Call<'_>) -> Outcome {
        let args = self.args(&call.args)?;
        match &call.expr {
            Expr::Var(function) => methods::function(self.scope, function.id, &args),
            Expr::GetAttr(method) => methods::method(self.scope, &self.operand(&method.expr)?, method.name, &args),
            _ => Err(Fault::unsupported("this kind of call")),
        }
    }

    fn args(&self, written: &[CallArg<'_>]) -> Outcome<Args> {
        let mut args = Args::default();
        for arg in written {
            match arg {
                CallArg::Pos(expr) => args.positional.push(self.operand(expr)?),
                CallArg::Kwarg(name, expr) => args.named.push(((*name).to_owned(), self.operand(expr)?)),
                CallArg::PosSplat(expr) => args.positional.extend(self.operand(expr)?.iterate()?),
                CallArg::KwargSplat(_) => return Err(Fault::unsupported("a dictionary of arguments")),
            }
        }
        Ok(args)
    }

    fn list(&self, items: &[Expr<'_>]) -> Outcome {
        let items: Vec<Val> = items.iter().map(|item| self.value(item)).collect::<Outcome<_>>()?;
        let trace = items.iter().fold(None, |best, item| stronger(&best, &item.trace));
        Ok(Val::list(items).traced(trace))
    }

    fn map(&self, map: &ast::Map<'_>) -> Outcome {
        let (keys, values) = (self.list(&map.keys)?, self.list(&map.values)?);
        let pairs = keys.items().iter().cloned().zip(values.items().iter().cloned());
        Ok(keys.doubt().unwrap_or_else(|| Val::map(pairs).traced(values.trace.clone())))
    }
}
