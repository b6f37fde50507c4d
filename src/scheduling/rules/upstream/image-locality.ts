import type { Features } from '../../../cluster/model/release.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Rule, type Score, withFeatures } from '../rule.ts';

const MIB = 2 ** 20;
const LEAST_BYTES = 23 * MIB;
const MOST_BYTES_PER_CONTAINER = 1000 * MIB;

function withTag(image: string): string {
  return image.lastIndexOf(':') > image.lastIndexOf('/') ? image : `${image}:latest`;
}

const createScore =
  (features: Features): Score =>
  ({ images, imageVolumes }, { cluster: { nodes } }) => {
    // An image counts by how widespread it is, so that a rare one does not draw every pod to one node.
    const present = (features.scoresImageVolumes ? [...images, ...imageVolumes] : images)
      .map(withTag)
      .map((image) => ({ image, spread: nodes.countWithImage(image) / nodes.size }))
      .filter(({ spread }) => spread > 0);
    const mostBytes =
      MOST_BYTES_PER_CONTAINER * (images.length + (features.imageVolumesCountAsContainers ? imageVolumes.length : 0));
    return {
      reads: [present, mostBytes],
      score(node) {
        let bytes = 0;
        for (const { image, spread } of present) bytes += Math.trunc((node.object.images.get(image) ?? 0) * spread);
        if (bytes <= LEAST_BYTES) return 0;
        return Math.floor((TOP_SCORE * (Math.min(bytes, mostBytes) - LEAST_BYTES)) / (mostBytes - LEAST_BYTES));
      },
    };
  };

export const imageLocality: Rule = {
  name: 'ImageLocality',
  description: "Prefers nodes that already have the pod's images.",
  score: { ...withFeatures(createScore), weight: 1 },
};
