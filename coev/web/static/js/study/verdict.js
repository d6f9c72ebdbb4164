// The coach's verdict on one move, in words and as badges on the cards.

import { h, sentence } from "../dom.js";
import { amount, doWords, withCards } from "../words.js";

export const GRADES = { fine: "Fine", inaccuracy: "Inaccuracy", mistake: "Mistake", blunder: "Blunder" };

export const faulted = (verdict) => Boolean(verdict) && verdict.grade !== "fine";

export const gradeWords = ({ grade }) => h(`b.${grade}`, {}, `${GRADES[grade]}.`);

export function verdictWords(verdict, game) {
  const { best, loss, margin, reasons } = verdict;
  const price = amount(loss, game, margin);
  if (!faulted(verdict)) {
    const other = [" To ", doWords(best), ` may gain ${price}, which is too little or too unsure to count.`];
    return [gradeWords(verdict), loss > 0 ? other : " The coach found nothing better."];
  }
  const why = sentence(reasons.join("; "));
  return [gradeWords(verdict), " ", withCards(why), ". To ", doWords(best), ` was better by ${price}.`];
}

export function verdictBadges(verdict) {
  if (!verdict) return [];
  const yours = { move: verdict.played, before: "You: ", tone: verdict.grade };
  return faulted(verdict) ? [{ move: verdict.best, before: "Best: ", tone: "fine" }, yours] : [yours];
}
