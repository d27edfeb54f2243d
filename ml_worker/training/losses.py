"""The loss of the families that label every pixel."""

import torch

GRADED_IOU_WEIGHT = 1.5


def encode_one_hot(labels: torch.Tensor, class_count: int) -> torch.Tensor:
    """Map labels, (batch, height, width), to floats, (batch, class_count, height, width)."""
    batch_size, height, width = labels.shape
    zeros = torch.zeros(batch_size, class_count, height, width, device=labels.device)
    return zeros.scatter_(1, labels.long()[:, None], 1)


def compute_mask_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return cross-entropy, plus a Dice loss for rare classes, plus a per-photo graded IoU loss for small regions.

    Args:
        logits: (batch, classes, height, width).
        targets: Class probabilities of the same shape.
    """
    log_probabilities = logits.float().contiguous().log_softmax(1)
    probabilities = log_probabilities.exp()
    overlap = probabilities * targets
    dice = (2 * overlap.sum((0, 2, 3)) + 1) / ((probabilities + targets).sum((0, 2, 3)) + 1)
    graded_iou = (overlap[:, 1:].sum((1, 2, 3)) + 1) / ((1 - overlap[:, 0]).sum((1, 2)) + 1)
    cross_entropy = -(log_probabilities * targets).sum(1).mean()
    return cross_entropy + 1 - dice.mean() + GRADED_IOU_WEIGHT * (1 - graded_iou.mean())
