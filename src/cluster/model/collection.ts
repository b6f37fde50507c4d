/** Where the API server keeps a kind. */
export interface Collection {
  readonly kind: string;
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** berth works without it: older clusters lack it, and only some answers need it. */
  readonly optional?: boolean;
}

export function collection<K extends string>(
  kind: K,
  apiVersion: string,
  scope: 'cluster' | 'namespaced',
): Collection & { readonly kind: K } {
  const plural = `${kind.toLowerCase()}s`.replace(/ss$/, 'ses').replace(/ys$/, 'ies');
  return { kind, apiVersion, plural, namespaced: scope === 'namespaced' };
}

export function pathOf({ apiVersion, plural }: Collection, namespace = '', name = ''): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const scope = namespace === '' ? '' : `/namespaces/${segment(namespace)}`;
  return `${root}${scope}/${plural}${name === '' ? '' : `/${segment(name)}`}`;
}

/** Keeps a name one step of the path, even if it is all dots. */
function segment(name: string): string {
  return encodeURIComponent(name.toWellFormed()).replace(/^\.{1,2}$/, (dots) => '%2E'.repeat(dots.length));
}

/** Empty for the core group. */
export function groupOf(apiVersion: string): string {
  return apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';
}

/** The kind of a version whose own server does not answer, and which may therefore have any. */
export const ANY_KIND = '*';

export interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

export type KindName = Pick<Collection, 'apiVersion' | 'kind'>;

/** Whether an object is of a built-in kind, and not a custom resource of the same name, such as Knative's Service. */
export function isKind(object: KindName, { kind, apiVersion }: KindName): boolean {
  if (object.kind !== kind) return false;
  const group = groupOf(object.apiVersion);
  return group === groupOf(apiVersion) || !group.includes('.');
}

export function isOfKind({ apiVersion, kind }: KindName, wanted: GroupKind): boolean {
  return kind === wanted.kind && groupOf(apiVersion) === wanted.group;
}
