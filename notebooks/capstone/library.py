"""An invented town library's system. It is another team's code: call it, and do not change it."""

from datetime import date, timedelta
from typing import Any

Record = dict[str, Any]

_ADJECTIVES = ("Silent", "Copper", "Hollow", "Winter", "Paper", "Salt", "Amber", "Last", "Glass", "Wild")
_NOUNS = ("Harbour", "Orchard", "Lantern", "Bridge", "Garden", "Compass", "Tide", "Meadow")
_AUTHORS = ("Ada Fenwick", "Bram Okoro", "Cleo Marsh", "Dara Voss", "Emil Tran", "Faye Ross", "Gil Amato")
_MEMBERS = ("Nell Hart", "Omid Sayer", "Pia Lund", "Rafe Dunn", "Sana Cole", "Theo Baird", "Una Price")


class NotFound(Exception):
    """There is no record with that id."""


class Unavailable(Exception):
    """The database did not answer. Every method raises this while `down` is true."""


class Library:
    """Eighty books and seven members, M-101 to M-107. The last has no loans and no fine."""

    def __init__(self) -> None:
        self.down = False
        titles = [f"The {adjective} {noun}" for adjective in _ADJECTIVES for noun in _NOUNS]
        self.books = [_book(n, title) for n, title in enumerate(titles)]
        self.members = [_member(n, name) for n, name in enumerate(_MEMBERS)]
        self.loans = [_loan(n, self.members[n // 2], self.books[n * 13 % 80]) for n in range(12)]
        self.reservations: list[Record] = []

    def search(self, words: str) -> list[Record]:
        """Every book whose title or author holds all the words."""
        self._connect()
        wanted = words.lower().split()
        return [b for b in self.books if all(w in f"{b['title']} {b['author']}".lower() for w in wanted)]

    def member(self, member_id: str) -> Record:
        """The whole record, with the member's loans and reservations."""
        return self._find(self.members, "member_id", member_id) | {
            "loans": [loan for loan in self.loans if loan["member_id"] == member_id],
            "reservations": [held for held in self.reservations if held["member_id"] == member_id],
        }

    def renew(self, loan_id: str) -> Record:
        """Adds three weeks, each time that it is called."""
        loan = self._find(self.loans, "loan_id", loan_id)
        loan["due"] = str(date.fromisoformat(loan["due"]) + timedelta(weeks=3))
        loan["renewals"] += 1
        return loan

    def reserve(self, member_id: str, book_id: str) -> Record:
        """Adds a reservation, each time that it is called."""
        self._find(self.members, "member_id", member_id)
        title = self._find(self.books, "book_id", book_id)["title"]
        self.reservations.append({"member_id": member_id, "book_id": book_id, "title": title})
        return self.reservations[-1]

    def waive(self, member_id: str, pence: int) -> int:
        """Takes this much off the fine, even if that leaves the library in debt. Gives what is left."""
        member = self._find(self.members, "member_id", member_id)
        member["fine_pence"] -= pence
        return int(member["fine_pence"])

    def close(self, member_id: str) -> None:
        """Closes the account. This cannot be undone."""
        self._find(self.members, "member_id", member_id)["status"] = "closed"

    def _connect(self) -> None:
        if self.down:
            raise Unavailable("no reply from db://circulation:hunter2@stacks.invalid")

    def _find(self, records: list[Record], key: str, value: str) -> Record:
        self._connect()
        for record in records:
            if record[key] == value:
                return record
        raise NotFound(value)


def _book(n: int, title: str) -> Record:
    return {
        "book_id": f"B-{5000 + n * 7}",
        "title": title,
        "author": _AUTHORS[n % 7],
        "shelf": f"{'CDEFGH'[n % 6]}{11 + n * 5 % 83}",
        "copies_in": n % 3,
        "supplier_code": f"SUP-{n * 37 % 900:03}",
        "row_version": n % 9,
    }


def _member(n: int, name: str) -> Record:
    return {
        "member_id": f"M-{101 + n}",
        "name": name,
        "status": "open",
        "fine_pence": (340, 125, 860, 215, 570, 490, 0)[n],
        "address": f"{12 + 9 * n} Quarry Lane",
        "pin": f"{7319 + 211 * n}",
    }


def _loan(n: int, member: Record, book: Record) -> Record:
    due = str(date(2027, 1, 8) + timedelta(days=n))
    loan = {"loan_id": f"L-{900 + n * 3}", "member_id": member["member_id"], "title": book["title"]}
    return loan | {"due": due, "renewals": 0}
