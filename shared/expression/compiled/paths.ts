// A path: steps that are each applied to all that the one before gave.
import { follow, THROUGH_LIST } from '../../core/json.ts';
import { type Closure, type Evaluation, type Frame, giveUp } from './evaluation.ts';
import { fieldOf, flatten, isList, type List, sequenceOf, unwrap } from './sequences.ts';

export interface Step {
  evaluate: Closure;
  /** It is given the whole list, as a sort is, and not each member. */
  takesList: boolean;
  /** The field that it reads, if that is all it does. */
  name?: string;
}

interface PathOptions {
  /** It starts with a variable, so a list as its input is one value. */
  isAbsolute: boolean;
  /** It has `[]`. */
  keepsList: boolean;
  /** Its value is wanted as a list, with a sequence of one not unwrapped. */
  givesList: boolean;
}

const isData = (list: List): boolean => !list.sequence && !list.cons && list.length > 0;

const isSingle = (list: List): boolean =>
  list.length === 1 && list.sequence === true && !list.cons && list[0] !== undefined && !isList(list[0]);

/** What a step gives for each member. */
function resultsOf({ evaluate, name }: Step, list: List, evaluation: Evaluation, frame: Frame | undefined): unknown[] {
  const results: unknown[] = [];
  for (let place = 0; place < list.length; place++) {
    const member = list[place];
    evaluation.spend(1);
    const result = name === undefined ? evaluate(member, evaluation, frame) : unwrap(fieldOf(member, name, evaluation));
    if (result !== undefined) results.push(result);
  }
  return results;
}

function anyPathOf(steps: Step[], { isAbsolute, keepsList, givesList }: PathOptions): Closure {
  const last = steps.length - 1;
  return (input, evaluation, frame) => {
    let list: List | undefined = isList(input) && !isAbsolute ? input : undefined;
    // Most steps go from one value to one value, which needs no list.
    let only = input;
    for (let at = 0; at <= last; at++) {
      const step = steps[at] as Step;
      if (step.takesList) {
        const result = step.evaluate(list ?? sequenceOf([only]), evaluation, frame);
        list = isList(result) ? result : giveUp();
      } else if (list) {
        list = flatten(resultsOf(step, list, evaluation, frame), at === last, evaluation);
      } else {
        const { name } = step;
        only = name === undefined ? step.evaluate(only, evaluation, frame) : unwrap(fieldOf(only, name, evaluation));
        if (only === undefined) return givesList ? sequenceOf([]) : undefined;
        if (!isList(only)) continue;
        if (isSingle(only)) only = only[0];
        // The next step only reads it, so a list of the data needs no copy.
        else list = isData(only) && !steps[at + 1]?.takesList ? only : flatten([only], at === last, evaluation);
      }
      if (list?.length === 0) break;
    }
    if (!givesList) return list ? unwrap(list) : only;
    list ??= sequenceOf([only]);
    if (!keepsList) return list;
    if (list.cons && !list.sequence) list = sequenceOf([list]);
    if (list.sequence) list.keepSingleton = true;
    return list;
  };
}

export function pathOf(steps: Step[], options: PathOptions): Closure {
  const general = anyPathOf(steps, options);
  // Unlike `follow`, JSONata looks inside an exact number.
  const names = steps.flatMap(({ name }) => (name === undefined || name === 'rawJSON' ? [] : name));
  if (options.givesList || names.length < steps.length) return general;
  // Most paths are only names, and go through no list.
  return (input, evaluation, frame) => {
    const value = follow(input, names);
    return value === THROUGH_LIST || (isList(value) && !isData(value)) ? general(input, evaluation, frame) : value;
  };
}
