// An imported job's keys as YAML that means the same once it is printed and read back.
import { Document, Scalar, type ScalarTag, visit } from 'yaml';
import { isExactNumber, type JsonObject } from '../../shared/core/json.ts';
import type { ExactNumber } from '../../shared/core/raw-json.ts';

const exactNumbers: ScalarTag = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: isExactNumber,
  resolve: (text) => text,
  stringify: ({ value }) => (value as ExactNumber).rawJSON,
};

/**
 * Control characters are printed as escapes, which work only inside double quotes. Unquoted, << would merge maps, and
 * `check` would take a curly quote or a non-breaking space for a slip in pasting.
 */
const NEEDS_QUOTES = /[\p{Cc}\p{Bidi_Control}\u2028\u2029\ufeff\u00a0“‘]|^<<$/u;

export function yamlOf(section: JsonObject): string {
  const document = new Document(section, { customTags: [exactNumbers], aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && NEEDS_QUOTES.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
