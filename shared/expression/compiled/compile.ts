// Turns the common part of JSONata into closures, which are many times quicker than its asynchronous evaluator.
// It takes the tree after our rewriting, so most operators are calls. test/expression/compiled.test.ts holds the two equal.
import type { Budget } from '../budget.ts';
import { LinearRegExp } from '../linear-regexp.ts';
import { allNodes, type SyntaxNode } from '../syntax-tree.ts';
import { functionNamed } from './calls.ts';
import { listOf, objectOf, rangeOf } from './constructors.ts';
import { type Closure, Evaluation, giveUp } from './evaluation.ts';
import { pathOf, type Step } from './paths.ts';
import { byIndex, byPredicate, fieldOf, grouped, isList, isPlainKey, isTruthy, sortedBy, unwrap } from './sequences.ts';
import { type Callable, SYNCHRONOUS } from './synchronous.ts';
import { blockOf, callOf, lambdaOf, variableOf } from './variables.ts';

type Pairs = [SyntaxNode, SyntaxNode][];

interface Node extends SyntaxNode {
  predicate?: { expr: Node }[];
  stages?: { expr: Node }[];
  group?: { lhs: Pairs };
  parts?: (string | { expression: Node })[];
  keepArray?: boolean;
  keepSingletonArray?: boolean;
  consarray?: boolean;
  /** It wraps a call that ends a function. */
  thunk?: boolean;
  /** It has `@`, `#` or `%`. */
  tuple?: boolean;
  signature?: unknown;
}

const LITERALS = new Set(['string', 'number', 'value']);

const isBare = ({ predicate, group, keepArray }: Node): boolean => !predicate && !group && !keepArray;

const chain = (first: Closure, rest: Closure[]): Closure =>
  rest.reduce(
    (before, next) => (input, evaluation, frame) => next(before(input, evaluation, frame), evaluation, frame),
    first,
  );

function keepList(value: unknown): unknown {
  if (isList(value) && value.sequence) value.keepSingleton = true;
  return value;
}

const filtersOf = (filters: Node['stages'] = [], isInStep = false): Closure[] =>
  filters.map(({ expr = giveUp() }, at) =>
    expr.type === 'number'
      ? byIndex(expr.value as number, isInStep)
      : byPredicate(compile(expr), at < filters.length - 1),
  );

function compileObject(pairs: Pairs): Closure {
  const closures = pairs.map(([key, value]): [Closure, Closure] => [compile(key), compile(value)]);
  const general = grouped(closures);
  const keys = pairs.map(([key]) => (key.type === 'string' && isBare(key) ? key.value : undefined));
  if (!keys.every(isPlainKey) || new Set(keys).size < keys.length) return general;
  const fields = closures.map(([, value], at) => ({ key: keys[at] as string, value }));
  return objectOf(fields, general);
}

function compileList({ expressions = [], consarray }: Node): Closure {
  if (!consarray && expressions.every((node) => LITERALS.has(node.type) && isBare(node))) {
    const values = expressions.map(({ value }) => value);
    return () => values.slice();
  }
  const members = expressions.map((node) => ({ member: compile(node), isNested: node.value === '[' }));
  return listOf(members, consarray === true);
}

function compileStep(step: Node, at: number): Step {
  if (at === 0 && step.consarray) return { evaluate: compile(step), takesList: true };
  if (step.tuple) giveUp();
  if (step.type === 'name' && isBare(step) && !step.stages)
    return { evaluate: compile(step), takesList: false, name: String(step.value) };
  const terms = step.terms?.map(({ descending, expression }) => ({ descending, term: compile(expression) }));
  return {
    evaluate: chain(terms ? sortedBy(terms) : compile(step), filtersOf(step.stages, !terms)),
    takesList: !!terms,
  };
}

function compilePath(node: Node): Closure {
  const { steps = [], keepSingletonArray: keepsList = false, predicate } = node;
  if (predicate) giveUp();
  const isAbsolute = steps[0]?.type === 'variable';
  return pathOf(steps.map(compileStep), { isAbsolute, keepsList, givesList: keepsList || !isBare(node) });
}

function compileBinary({ value: operator, lhs, rhs }: Node): Closure {
  const [left, right] = [compile(lhs), compile(rhs)];
  if (operator === 'and' || operator === 'or') {
    const decisive = operator === 'or';
    return (input, evaluation, frame) =>
      isTruthy(left(input, evaluation, frame), evaluation) === decisive
        ? decisive
        : isTruthy(right(input, evaluation, frame), evaluation);
  }
  if (operator === '..') return rangeOf(left, right);
  if (operator !== '=' && operator !== '!=') giveUp();
  // One side is a literal, or this would have been rewritten to a call.
  if (![lhs, rhs].some((side) => side && LITERALS.has(side.type) && isBare(side))) giveUp();
  return (input, evaluation, frame) => {
    const one = left(input, evaluation, frame);
    const other = right(input, evaluation, frame);
    return one !== undefined && other !== undefined && (one === other) === (operator === '=');
  };
}

function compileCondition(node: Node): Closure {
  const [test, then, otherwise] = [compile(node.condition), compile(node.then), node.else && compile(node.else)];
  return (input, evaluation, frame) =>
    (isTruthy(test(input, evaluation, frame), evaluation) ? then : otherwise)?.(input, evaluation, frame);
}

/** A variable may be bound only directly in a block. Elsewhere its value depends on JSONata's order of work. */
function compileBlock({ expressions = [] }: Node): Closure {
  const lines = expressions.map((node, at) => {
    if (node.type !== 'bind' || !isBare(node)) return { line: compile(node) };
    if (node.lhs?.value === '$' || node.lhs?.value === '') giveUp();
    return { name: node.lhs?.value, line: at < expressions.length - 1 ? compileCallable(node.rhs) : compile(node.rhs) };
  });
  return blockOf(lines);
}

function compileLambda({ arguments: parameters = [], body, signature }: Node): Closure {
  const names = parameters.map(({ value }) => value);
  if (signature || names.includes('$')) giveUp();
  return lambdaOf(names, compile(body));
}

/** A node in one of the few places where a function may stand. So no function ever gets into a list or a result. */
function compileCallable(node: Node = giveUp()): Closure {
  if (!isBare(node) || node.thunk) return compile(node);
  if (node.type === 'lambda') return compileLambda(node);
  if (node.type === 'variable') return chain(variableOf(String(node.value)), [unwrap]);
  if (node.type !== 'regex') return compile(node);
  const pattern: Callable = Object.assign(() => giveUp(), { arity: 2, regExp: new LinearRegExp(node.value as RegExp) });
  return () => pattern;
}

/** `first` is the left of `~>`. */
function compileCall(node: Node, { first, isTail = false }: { first?: Node; isTail?: boolean } = {}): Closure {
  const { procedure = giveUp(), arguments: given = [] } = node;
  if (procedure.type !== 'variable' || !isBare(procedure)) giveUp();
  const name = String(procedure.value);
  const takesFunctions = Object.hasOwn(SYNCHRONOUS, name);
  const takesOneFirst = !first && !/^(map|filter|single|reduce|sort)$/.test(name);
  const parameters = (first ? [first, ...given] : given).map((each, at) => {
    // At the end of a function, JSONata can pass on only a function that is written out, and none to our $sort.
    const isPassed = !isTail || (each.type !== 'variable' && name !== 'sort');
    return takesFunctions && isPassed && (at > 0 || takesOneFirst) ? compileCallable(each) : compile(each);
  });
  return callOf(name, parameters, isTail);
}

function compileApply({ lhs, rhs = giveUp() }: Node): Closure {
  if (rhs.type === 'function') return compileCall(rhs, { first: lhs });
  const [value, callable] = [compile(lhs), compileCallable(rhs)];
  return (input, evaluation, frame) => {
    const argument = value(input, evaluation, frame);
    return (callable(input, evaluation, frame) as Callable)(argument);
  };
}

/** A node without its filters and grouping. */
function compileBare(node: Node): Closure {
  const { type, value } = node;
  switch (type) {
    case 'string':
    case 'number':
    case 'value':
      return () => value;
    case 'name':
      return (input, evaluation) => fieldOf(input, value as string, evaluation);
    case 'variable':
      return chain(variableOf(String(value)), [(found) => (typeof found === 'function' ? giveUp() : found)]);
    case 'path':
      return compilePath(node);
    case 'binary':
      return compileBinary(node);
    case 'unary':
      return value === '[' ? compileList(node) : value === '{' ? compileObject(node.lhs as unknown as Pairs) : giveUp();
    case 'condition':
      return compileCondition(node);
    case 'block':
      return compileBlock(node);
    case 'function':
      return compileCall(node);
    case 'apply':
      return compileApply(node);
    case 'lambda':
      if (!node.thunk || !node.body) giveUp();
      return compileCall(node.body, { isTail: true });
    case 'template': {
      const parts = (node.parts ?? []).map((part) =>
        typeof part === 'string' ? () => part : compile(part.expression),
      );
      return (input, evaluation, frame) => parts.reduce((text, part) => text + part(input, evaluation, frame), '');
    }
    default:
      return giveUp();
  }
}

function compile(node: Node = giveUp()): Closure {
  const { type, value, predicate, group, keepArray, tuple } = node;
  if (tuple) giveUp();
  if (type === 'name' && isBare(node))
    return (input, evaluation) => unwrap(fieldOf(input, value as string, evaluation));
  const after = [
    ...filtersOf(predicate),
    ...(group ? [compileObject(group.lhs)] : []),
    ...(keepArray ? [keepList] : []),
  ];
  const whole = chain(compileBare(node), after);
  const isUnwrapped = LITERALS.has(type) || (type === 'path' && !node.keepSingletonArray);
  if (isUnwrapped && isBare(node)) return whole;
  return (input, evaluation, frame) => unwrap(whole(input, evaluation, frame));
}

/** Throws if JSONata must do this evaluation: because it fails, or meets something rare. Past `mostMs` it throws `OUT_OF_TIME`. */
export type Compiled = (scope: unknown, budget: Budget, mostMs: number) => unknown;

/** Undefined if the expression has something that only JSONata can run. */
export function compileExpression(root: SyntaxNode): Compiled | undefined {
  const nodes = allNodes(root);
  const bound = nodes.flatMap(({ type, lhs, arguments: given }) =>
    type === 'bind' ? lhs : type === 'lambda' ? given : [],
  );
  const names = new Set(['', '$', ...bound.map((node) => node?.value)]);
  if (nodes.some(({ type, value }) => type === 'variable' && !names.has(value) && !functionNamed(String(value))))
    return undefined;
  try {
    const closure = compile(root);
    return (scope, budget, mostMs) => closure(scope, new Evaluation(scope, budget, mostMs, SYNCHRONOUS), undefined);
  } catch {
    return undefined;
  }
}
