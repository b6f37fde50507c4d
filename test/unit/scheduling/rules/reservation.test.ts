import { describe, expect, it } from 'vitest';
import { controller, node, pod, times } from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';

const HOLDER = { namespace: 'default', uid: 'uid-web', pods: 1 };
const web = pod('web-1', { owner: 'web' });

function scene(reservation, ...more) {
  const text = typeof reservation === 'string' ? reservation : JSON.stringify({ expires: ago(-30), ...reservation });
  return new Scene([node('kept', { annotations: { 'berth/reservation': text } }), node('other'), ...more]);
}

describe('a reservation', () => {
  it('holds the replacement to its node, and keeps others off', () => {
    const reserved = scene({ holder: HOLDER });
    expect([reserved.fits(web), reserved.fits(pod('stranger'))]).toEqual([['kept'], ['other']]);
  });

  it.each([
    ['a DaemonSet', { metadata: controller('DaemonSet', 'agent') }],
    ['a higher priority', { priority: 1 }],
  ])('lets in a pod of %s', (_, rest) => {
    expect(scene({}).fits(pod('stranger', rest))).toEqual(['kept', 'other']);
  });

  it('gives nothing to a pod of another namespace that claims the same owner', () => {
    expect(scene({ holder: HOLDER }).fits(pod('thief', { owner: 'web', namespace: 'other' }))).toEqual(['other']);
  });

  it.each([
    ['has expired', scene({ holder: HOLDER, expires: ago(1) })],
    ['would last for days', scene({ holder: HOLDER, expires: ago(-200_000) })],
    ['cannot be read', scene('{"expires":')],
    ['is met', scene({ holder: HOLDER }, pod('web-0', { owner: 'web', nodeName: 'kept' }))],
  ])('counts for nothing if it %s', (_, reserved) => {
    expect([reserved.fits(web), reserved.fits(pod('stranger'))]).toEqual(times(2, () => ['kept', 'other']));
  });
});
