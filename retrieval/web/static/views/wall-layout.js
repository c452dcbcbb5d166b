// Where each month's heading and each tile lies on the wall. It touches no element.

const GAP = 4;
const HEADING_HEIGHT = 52;
const USUAL_TILE = 190;

export class WallLayout {
  /** `months` is [{ month, count }] in the order of the photos. */
  constructor(months, width) {
    this.width = width;
    this.columns = Math.max(3, Math.round(width / USUAL_TILE));
    this.step = Math.max(1, (width + GAP) / this.columns);
    this.side = this.step - GAP;
    this.height = 0;
    this.sections = [];
    let first = 0;
    for (const { month, count } of months) {
      this.sections.push({ month, count, first, top: this.height });
      this.height += HEADING_HEIGHT + Math.ceil(count / this.columns) * this.step;
      first += count;
    }
  }

  sectionAt(y) {
    return this.sections.findLast((section) => section.top <= y) ?? this.sections[0];
  }

  sectionOf(index) {
    return this.sections.findLast((section) => section.first <= index);
  }

  positionOf(index, section = this.sectionOf(index)) {
    const row = Math.floor((index - section.first) / this.columns);
    const column = (index - section.first) % this.columns;
    return { left: column * this.step, top: section.top + HEADING_HEIGHT + row * this.step };
  }

  /** Each section that reaches between two heights, with the range of its photos that do. */
  between(top, bottom) {
    const start = this.sections.indexOf(this.sectionAt(top));
    const end = this.sections.indexOf(this.sectionAt(bottom)) + 1;
    return this.sections.slice(start, end).map((section) => {
      const rowAt = (y) => Math.max(0, (y - section.top - HEADING_HEIGHT) / this.step);
      const skipped = Math.floor(rowAt(top)) * this.columns;
      const reached = Math.min(section.count, Math.ceil(rowAt(bottom)) * this.columns);
      return { section, from: section.first + skipped, to: section.first + reached };
    });
  }
}
