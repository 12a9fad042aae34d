import { unescape as percentDecode } from 'node:querystring';
import { RecordError } from '../core/errors.ts';
import { type Json, textOf } from '../core/json.ts';
import { suggestion } from '../core/nearest.ts';
import type { Scope } from '../expression/expression.ts';
import { expressionsIn, reads, Setting, settle } from '../expression/setting.ts';
import type { Job } from '../job/index.ts';
import type { Paging, PagingModel } from '../job/paging-models.ts';
import type { Parameter, RequestPatch } from '../request/patch.ts';
import { offsetPaginator, pagePaginator } from './counted.ts';
import { cursorPaginator } from './cursor.ts';
import { jiraPaginator } from './jira.ts';
import { linkPaginator } from './link.ts';
import type { Paginator } from './paginator.ts';
import { scriptPaginator } from './script.ts';
import { stripePaginator } from './stripe.ts';
import { urlPaginator } from './url.ts';

const PAGINATORS: Record<PagingModel['type'], (model: PagingModel) => Paginator | undefined> = {
  none: () => undefined,
  link: linkPaginator,
  url: urlPaginator,
  cursor: cursorPaginator,
  offset: offsetPaginator,
  page: pagePaginator,
  script: scriptPaginator,
  jira: jiraPaginator,
  stripe: stripePaginator,
};

/** How one record is paged. */
export interface Pager {
  model: PagingModel;
  size: number | null;
  hasPresetSize?: boolean;
  paginator: Paginator | undefined;
}

function modelNamed(given: string, models: Paging['models']): PagingModel {
  const isGiven = (each: string): boolean => each.toLowerCase() === given.trim().toLowerCase();
  const name = Object.hasOwn(models, given) ? given : (Object.keys(models).find(isGiven) ?? given);
  const model = Object.hasOwn(models, name) ? models[name] : undefined;
  if (!model)
    throw new RecordError('input', `"${name}" is not a paging type. ${suggestion(name, Object.keys(models))}`);
  if ('message' in model)
    throw new RecordError('input', `With "type: ${name}", ${model.path.join('.')} ${model.message}.`);
  return model;
}

/** A template that gives nothing, as `since` does in a first run, leaves the type's usual start. */
async function withStart(model: PagingModel, template: Setting<Json>, scope: Scope): Promise<PagingModel> {
  const given = await settle(template, { scope });
  if (given === null || given === '') return { ...model, start: undefined };
  if (model.type !== 'offset' && model.type !== 'page') return { ...model, start: given };
  if (!/^-?\d{1,15}$/.test(textOf(given))) throw new RecordError('input', 'paging.start must give a whole number.');
  return { ...model, start: Number(given) };
}

const unpaged = (model: PagingModel): Pager => ({ model, size: null, paginator: undefined });

export const pagerOf = (paging: Paging, scope: Scope): Pager | Promise<Pager> =>
  paging.type === 'none' ? unpaged(modelNamed('none', paging.models)) : fillPager(paging, scope);

async function fillPager({ type, models }: Paging, scope: Scope): Promise<Pager> {
  const named = modelNamed(typeof type === 'string' ? type : await settle(type, { scope }), models);
  const model = named.start instanceof Setting ? await withStart(named, named.start, scope) : named;
  if (model.type === 'none') return unpaged(model);
  const size = await settle(model.size, { scope });
  return {
    model,
    size: size ?? model.presetSize ?? null,
    hasPresetSize: !size,
    paginator: PAGINATORS[model.type](model),
  };
}

export function patchOf({ model, size, hasPresetSize, paginator }: Pager, page: number, cursor: Json): RequestPatch {
  if (!paginator) return {};
  const { url, edits, parameters = [] } = paginator.patch(cursor, page);
  const place = model.in ?? paginator.in ?? 'query';
  // A next URL is sent as given.
  const sendsSize = size !== null && model.sizeParam && !(url && place === 'query');
  const all = sendsSize
    ? [...parameters, { name: model.sizeParam as string, value: size, isDefault: hasPresetSize }]
    : parameters;
  return {
    url,
    edits,
    overlay: page > 1 ? model.request : undefined,
    parameters: all.map((each): Parameter => ({ ...each, in: place })),
  };
}

/** `cursor` as templates see it. One that came encoded is decoded if it is bound for a place that encodes it again. */
export function cursorInTemplates({ model }: Pager, request: Job['request'], cursor: Json): Json {
  if (model.type === 'script') return null;
  if (!model.encoded || model.param || typeof cursor !== 'string') return cursor;
  const encoding = [request, model.request].map((each) => [each?.url, each?.query, each?.body?.form]);
  const isEncodedAgain = expressionsIn(encoding).some((each) => !each.isRaw && reads(each, 'cursor'));
  return isEncodedAgain ? percentDecode(cursor.replaceAll('+', ' ')) : cursor;
}
