//! CEL expressions. The lists hold what kube-apiserver 1.34.3 compiled and refused, one in each line.

use super::authentication::{mappings, rules};
use super::authorization::condition;
use super::{Case, assert_rows};

const CLAIM_RULES: &str = r#"
claims.hd == 'example.com'
claims.?email_verified.orValue(true) == true
has(claims.a) ? claims.a == 1 : false
!claims.banned
claims.a && claims.b
claims.exp - claims.nbf <= 86400
claims.roles.split(',').exists(r, r == 'a')
dyn(claims.roles).exists(r, r == 'a')
claims.a.roles.exists(r, r == 'a')
claims.all(k, v, k != 'a')
claims.all(k, v, v)
'a' in claims.roles
'a' in [claims.a, claims.b]
'%s%d'.format(['a', 1]) == 'a'
[?claims.?a, ?claims[?'b']].size() > 0
claims.a.matches(r'^\d+$')
claims.a.matches('[[]')
claims.a.find('[a') == ''
claims.a == """a"b"""
timestamp(claims.exp) > timestamp('2020-01-01T00:00:00Z')
matches(claims.a, 'a')
claims.a.contains('a')
sets.contains(claims.a, ['a'])
claims.?a.optMap(x, x + 'a').hasValue()
type(claims.a) == string
type(claims.a) == google.protobuf.Timestamp
url(claims.iss).getHost() == 'a'
cidr('10.0.0.0/8').containsIP(claims.ip)
!format.dns1123Label().validate(claims.sub).hasValue()
semver(claims.v, true).major() > 1
bool(claims.a)
claims.size() > 0
has(claims.?a.b)
[1].map(x, x)[0] == 1
claims.a.split(',').first().hasValue()
claims.a == null
'%s'.format([string(claims.a)]) == 'a'
"#;

const REFUSED_CLAIM_RULES: &str = r#"
claims.email_verified
claims.?email_verified.orValue(true)
has(claims.a) ? claims.a : false
has(claims.a) ? true : claims.a
claims.exp - claims.nbf
claims['ok']
claims.a['ok']
claims.roles.exists(r, r == 'a')
claims.?roles.orValue([]).all(r, r == 'a')
claims['roles'].exists(r, r == 'a')
claims.roles.all(i, r, r != 'a')
'a' in [claims.a, 'b']
'a' in ['a', 1]
claims.a.matches('(')
claims.a.matches('^(?!a)')
claims.a.matches('*.a')
claims.`a-b` == 'a'
duration('1d') > duration('1h')
claims.a.startswith('a')
claims.a.startsWith('a', 'b')
claims.a.startsWith(1)
startsWith(claims.a, 'a')
claims.?a.value()
claims.?a == 'a'
claims.a.reverse() == 'a'
cel.bind(x, 1, x == 1)
claims.a.size() == '1'
claims.a.b
claims.a + 'b' == 1
claims.roles.map(r, r).size() > 0
claims.a.transformList(i, v, v).size() > 0
claim.sub == 'a'
user.username == 'a'
claims.a = 'b'
claims.a == “b”
claims.a == 'b
(claims.a == 'b'
has(claims)
'%s'.format([claims.a]) == 'a'
"#;

const CONDITIONS: &str = r#"
has(request.resourceAttributes)
request.resourceAttributes.namespace == 'kube-system'
!('system:serviceaccounts:kube-system' in request.groups)
request.?resourceAttributes.verb.orValue('') == 'get'
request.extra['a'][0] == 'b'
request.extra.a.exists(v, v == 'b')
request.extra.exists(k, k.startsWith('a'))
request.resourceAttributes.fieldSelector.requirements.exists(r, r.key == 'a' && 'b' in r.values)
request.nonResourceAttributes.path.startsWith('/a')
request.resourceAttributes != null
request.groups.join(',') == 'a'
request.groups.indexOf('a') > 0
request.groups.sortBy(g, g.size())[0] == 'a'
request.groups + ['a'] == []
request.user in {'a': 1}
request.?user.or(optional.of('a')).value() == 'a'
request.groups[?0].hasValue()
request.extra[?'a'].orValue([]).exists(v, v == 'a')
request.groups.transformMap(i, g, g).size() > 0
.request.user == 'a'
size(request.groups) > 0.5
"#;

const REFUSED_CONDITIONS: &str = r#"
request.user.groups.size() > 0
request.userInfo.username == 'a'
has(request.resourceAttribute)
request.?resourceAttributes.?verbs.hasValue()
request.user
request.groups == 'a'
request.groups.contains('a')
request.groups.startsWith('a')
'a' in request.user
1 in request.groups
request.groups.exists(g, g)
request.groups.filter(g, g == 'a')
request['user'] == 'a'
request.user.exists(c, c == 'a')
request.user && true
request.resourceAttributes.__namespace__ == 'a'
request.user[0] == 'a'
true ? request.user : 1
request.user.size > 0
request.user != null
null == request.groups
"#;

const REFUSED: &str = "error invalid-expression main:6";

fn claim_rule(expression: &str) -> Case {
    rules("claimValidationRules", &format!("{{expression: {expression:?}}}"))
}

#[test]
fn claim_rules_get_the_verdict_of_the_api_server() {
    assert_rows(CLAIM_RULES.trim().lines().map(|expression| (claim_rule(expression), "")));
    assert_rows(REFUSED_CLAIM_RULES.trim().lines().map(|expression| (claim_rule(expression), REFUSED)));
}

#[test]
fn conditions_get_the_verdict_of_the_api_server() {
    assert_rows(CONDITIONS.trim().lines().map(|expression| (condition(expression), "")));
    assert_rows(REFUSED_CONDITIONS.trim().lines().map(|expression| (condition(expression), REFUSED)));
}

#[test]
fn each_place_has_its_variable_and_its_result() {
    let user_rule = |expression: &str| rules("userValidationRules", &format!("{{expression: {expression:?}}}"));
    let username = |expression: &str| mappings(&format!("username: {{expression: {expression:?}}}"), "");
    assert_rows([
        (user_rule("user.groups.all(group, !group.startsWith('system:'))"), ""),
        (user_rule("user.name != ''"), REFUSED),
        (user_rule("claims.sub != ''"), REFUSED),
        (username("'oidc:' + claims.sub"), ""),
        (username("claims.?sub"), "error never-matches main:5"),
        (username("claims.sub.split(',')"), "error never-matches main:5"),
    ]);
}

#[test]
fn a_library_comes_with_its_minor() {
    let selector = "has(request.resourceAttributes.labelSelector)";
    assert_rows([
        (claim_rule("isSemver(claims.a)").version("1.33.4"), ""),
        (claim_rule("isSemver(claims.a)").version("1.32.3"), REFUSED),
        (claim_rule("claims.all(k, v, k != '')").version("1.32.3"), ""),
        (claim_rule("claims.all(k, v, k != '')").version("1.31.4"), REFUSED),
        (claim_rule("'%s'.format([claims.a]) == 'a'").version("1.30.3"), ""),
        (condition(selector).version("1.32.3"), ""),
        (condition(selector).version("1.31.4"), REFUSED),
    ]);
}

#[test]
fn a_huge_expression_is_passed_over_with_a_note() {
    let noted = "note invalid-expression main:6";
    let nested = |depth: usize| format!("{}true{}", "bool(".repeat(depth), ")".repeat(depth));
    assert_rows([
        (claim_rule(&nested(30)), ""),
        (claim_rule(&nested(5_000)), noted),
        (claim_rule(&format!("claims{} == 1", ".a".repeat(255))), ""),
        (claim_rule(&format!("claims{} == 1", ".a".repeat(20_000))), noted),
        (claim_rule(&format!("{}true", "true ? true : ".repeat(5_000))), noted),
        (claim_rule(&format!("{}true", "true && ".repeat(2_000))), ""),
    ]);
}
