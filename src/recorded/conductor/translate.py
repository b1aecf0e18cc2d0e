"""The shop is written once, in a small part of Python. This gives each file in the language that its name asks for.

The three languages agree on that part, if a program keeps to these rules. Numbers are whole, and `//` has none that is
negative. `in` asks a list, and `len` counts one. A list's index is a number, `at` or a sum. Conditions are comparisons.
No value is changed through a second name. Comprehensions and lambdas have one variable, and are not nested.
"""

import ast
import os
import re

RUNTIME = "attempt call flag minute provide provided redis refuse report route setting sort_by sql".split()

#: In PHP and in Perl. A method's object is its first argument, and `{0:@}` is a Perl list.
CALLS = {
    "len": ("count({0})", "scalar({0:@})"),
    "sum": ("array_sum({0})", "sum0({0:@})"),
    "min": ("min({0}, {1})", "min({0}, {1})"),
    "max": ("max({0}, {1})", "max({0}, {1})"),
    "int": ("intval({0})", "int({0})"),
    "range": ("upto({0})", "[0 .. {0} - 1]"),
    "lower": ("strtolower({0})", "lc({0})"),
    "upper": ("strtoupper({0})", "uc({0})"),
    "strip": ("trim({0})", "strip({0})"),
    "split": ("explode({1}, {0})", "[split(quotemeta({1}), {0})]"),
    "join": ("implode({0}, {1})", "join({0}, {1:@})"),
    "replace": ("str_replace({1}, {2}, {0})", "replace({0}, {1}, {2})"),
    "find": ("position({0}, {1})", "index({0}, {1})"),
    "get": ("({0}[{1}] ?? {2})", "({0}->{{{1}}} // {2})"),
    "append": ("{0}[] = {1}", "push({0:@}, {1})"),
}
OPERATORS: dict[type, tuple[str, int]] = {
    **{ast.Or: ("||", 2), ast.And: ("&&", 3), ast.Eq: ("==", 4), ast.NotEq: ("!=", 4)},
    **{ast.Lt: ("<", 4), ast.LtE: ("<=", 4), ast.Gt: (">", 4), ast.GtE: (">=", 4)},
    **{ast.Add: ("+", 6), ast.Sub: ("-", 6), ast.Mult: ("*", 7), ast.Mod: ("%", 7)},
}
TIGHTEST = 9


class Code(str):
    def __format__(self, spec: str) -> str:
        if spec != "@":
            return str(self)
        return f"@{self!s}" if re.fullmatch(r"\$\w+", self) else f"@{{{self!s}}}"


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for text in lines for line in text.split("\n")]


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp | ast.UnaryOp) or isinstance(node, ast.Constant) and isinstance(node.value, int)


class Translator:
    def __init__(self, tree: ast.Module, is_perl: bool) -> None:
        self.is_perl = is_perl
        self.functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        self.declared: set[str] = set()
        #: The variable that Perl calls $_.
        self.topic = ""

    def either(self, php: str, perl: str) -> str:
        return perl if self.is_perl else php

    def of(self, node: ast.expr, least: int = 0) -> Code:
        text, precedence = self.operation(node)
        return Code(f"({text})" if precedence < least else text)

    def operation(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.IfExp(test, body, orelse):
                return f"{self.of(test, 2)} ? {self.of(body, 2)} : {self.of(orelse, 2)}", 1
            case ast.BoolOp(op, values):
                sign, level = OPERATORS[type(op)]
                return f" {sign} ".join(self.of(value, level + 1) for value in values), level
            case ast.BinOp(left, ast.FloorDiv(), right):
                php = f"intdiv({self.of(left)}, {self.of(right)})"
                return self.either(php, f"int({self.of(left, 7)} / {self.of(right, 8)})"), TIGHTEST
            case ast.BinOp(left, op, right):
                sign, level = OPERATORS[type(op)]
                return f"{self.of(left, level)} {sign} {self.of(right, level + 1)}", level
            case ast.UnaryOp(op, operand):
                return f"{'!' if isinstance(op, ast.Not) else '-'}{self.of(operand, 8)}", 8
            case ast.Compare(left, [op], [right]):
                return self.comparison(left, op, right), 4
            case ast.JoinedStr(values):
                parts = [value.value if isinstance(value, ast.FormattedValue) else value for value in values]
                return " . ".join(self.of(part, 7) for part in parts), 5
        return self.term(node), TIGHTEST

    def comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
        one, other = self.of(left, 5), self.of(right, 5)
        if isinstance(op, ast.Is | ast.IsNot):
            is_null = isinstance(op, ast.Is)
            return self.either(f"{one} {'===' if is_null else '!=='} null", f"{'!' * is_null}defined({one})")
        if isinstance(op, ast.In | ast.NotIn):
            return "!" * isinstance(op, ast.NotIn) + self.either(
                f"in_array({one}, {other}, true)", f"among({one}, {other})"
            )
        sign = OPERATORS[type(op)][0]
        if sign in ("==", "!="):
            sign = self.either(
                f"{sign}=", sign if _is_number(left) or _is_number(right) else {"==": "eq", "!=": "ne"}[sign]
            )
        return f"{one} {sign} {other}"

    def term(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(str(text)):
                return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
            case ast.Constant(value):
                return self.either("null", "undef") if value is None else str(value)
            case ast.Name(name) if name in self.functions:
                return self.either(f"{name}(...)", f"\\&{name}")
            case ast.Name(name):
                return self.either(name if name.isupper() else f"${name}", "$_" if name == self.topic else f"${name}")
            case ast.List(items):
                return self.listed(node, "[]", [self.of(item) for item in items])
            case ast.Dict(keys, values):
                pairs = [f"{self.key(key)} => {self.of(value)}" for key, value in zip(keys, values, strict=True) if key]
                return self.listed(node, self.either("[]", "{}"), pairs)
            case ast.Subscript(value, index):
                whole = self.of(value, TIGHTEST)
                if _is_number(index) or isinstance(index, ast.Name) and index.id == "at":
                    return f"{whole}{self.either('', '->')}[{self.of(index)}]"
                return self.either(f"{whole}[{self.of(index)}]", f"{whole}->{{{self.key(index)}}}")
            case ast.Lambda(ast.arguments(args=[variable]), body):
                return self.closure(variable.arg, body, "sub ")
            case ast.ListComp(item, [ast.comprehension(ast.Name(name), source, conditions)]):
                text = format(self.of(source), self.either("", "@"))
                for condition in conditions:
                    test = self.closure(name, condition)
                    text = self.either(f"array_values(array_filter({text}, {test}))", f"grep {test} {text}")
                if not (isinstance(item, ast.Name) and item.id == name):
                    change = self.closure(name, item)
                    text = self.either(f"array_map({change}, {text})", f"map {change} {text}")
                return self.either(text, f"[{text}]")
            case ast.Call(ast.Attribute(owner, name), arguments):
                return self.either(*CALLS[name]).format(self.of(owner, 0), *map(self.of, arguments))
            case ast.Call(ast.Name(name), arguments) if name in CALLS:
                return self.either(*CALLS[name]).format(*map(self.of, arguments))
            case ast.Call(ast.Name(name), arguments):
                callee = name if name in RUNTIME + self.functions else self.either(f"${name}", f"${name}->")
                return f"{callee}({', '.join(map(self.of, arguments))})"
        raise SyntaxError(f"cannot translate {ast.unparse(node)}")

    def key(self, node: ast.expr) -> str:
        is_bare = self.is_perl and isinstance(node, ast.Constant) and str(node.value).isidentifier()
        return self.of(node).strip("'") if is_bare else self.of(node)

    def listed(self, node: ast.expr, brackets: str, items: list[str]) -> str:
        if node.lineno == node.end_lineno:
            return brackets[0] + ", ".join(items) + brackets[1]
        return "\n".join([brackets[0], *_indented([f"{item}," for item in items]), brackets[1]])

    def closure(self, name: str, body: ast.expr, keyword: str = "") -> str:
        self.topic = name
        text = self.of(body)
        self.topic = ""
        # Perl would take a block that begins so for a hash.
        block = f"({text})" if text[0] in "'{" else text
        return self.either(f"fn(${name}) => {text}", f"{keyword}{{ {block} }}")

    def block(self, head: str, body: list[ast.stmt]) -> list[str]:
        return [f"{head} {{", *_indented([line for node in body for line in self.statement(node)]), "}"]

    def statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.Expr(ast.Constant(str(text))):
                return [f"{self.either('//', '#')} {line.strip()}".rstrip() for line in text.strip().split("\n")]
            case ast.Expr(value):
                return [f"{self.of(value)};"]
            case ast.Return(ast.expr() as value):
                return [f"return {self.of(value)};"]
            case ast.Continue():
                return [self.either("continue;", "next;")]
            case ast.Assign([ast.Name(name) as target], value) if name not in self.declared:
                self.declared.add(name)
                return [f"{self.either('const ' * name.isupper(), 'my ')}{self.of(target)} = {self.of(value)};"]
            case ast.Assign([target], value):
                return [f"{self.of(target)} = {self.of(value)};"]
            case ast.AugAssign(target, op, value):
                return [f"{self.of(target)} {OPERATORS[type(op)][0]}= {self.of(value)};"]
            case ast.For(ast.Name(name), source, body):
                items = self.of(source)
                return self.scope(self.either(f"foreach ({items} as ${name})", f"for my ${name} ({items:@})"), body)
            case ast.If(test, body, orelse):
                lines = self.scope(f"if ({self.of(test)})", body)
                return lines[:-1] + self.scope("} else", orelse) if orelse else lines
            case ast.FunctionDef(name, arguments, body):
                names = ", ".join(f"${argument.arg}" for argument in arguments.args)
                head = self.either(f"function {name}({names})", f"sub {name} ({names})")
                return self.scope(head, body, *(argument.arg for argument in arguments.args))
        raise SyntaxError(f"cannot translate {ast.unparse(node)}")

    def scope(self, head: str, body: list[ast.stmt], *names: str) -> list[str]:
        """Perl forgets a variable at the end of the block that made it, and refuses a program that uses it later."""
        outer = self.declared
        self.declared = {*outer, *names}
        lines = self.block(head, body)
        self.declared = outer
        return lines


def translate(path: str, source: str) -> str:
    if not path.startswith("services/"):
        return source
    module, extension = os.path.splitext(os.path.basename(path))
    tree = ast.parse(source, path)
    if extension == ".py":
        used = ", ".join(name for name in RUNTIME if re.search(rf"\b{name}\(", source))
        return source.replace('"""\n', f'"""\n\nfrom shop import {used}\n', 1)
    translator, name = Translator(tree, extension == ".pl"), module.title().replace("_", "")
    lines = translator.either("<?php", "").split() + translator.statement(tree.body[0])
    lines += ["", translator.either(f"namespace {name};", f"package {name};\nuse v5.36;\nuse Shop;")]
    for before, node in zip(tree.body, tree.body[1:], strict=False):
        lines += [""] * (node.lineno - (before.end_lineno or 0) > 1) + translator.statement(node)
    return "\n".join(lines + ["", "1;"] * translator.is_perl) + "\n"
